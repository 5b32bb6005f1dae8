"""Data files as labs and people save them."""

import csv
import io

import openpyxl
import pytest
from studies import DATA, FIVE, ROOT, read_sessions, reference

import infosurf
from infosurf import InputError

OTREE = infosurf.load_job(ROOT / "jobs" / "otree.toml").replace(models=FIVE)
PLAIN = OTREE.replace(data={})
FILES = ["session.csv", "sessions_with_gaps.csv", "nodegame_db.csv", "otree_wide.csv", "otree_app.csv"]


def job_for(name):
    return OTREE if name.startswith("otree") else PLAIN


def rows_of(name):
    return list(csv.reader(io.StringIO((DATA / name).read_text())))


def saved(folder, rows, **dialect):
    with (folder / "data.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, **dialect).writerows(rows)
    return folder / "data.csv"


def content(name, path):
    return [
        (s.designs, sorted((round_, *rest) for round_, _, *rest in s.matches))
        for s in read_sessions(job_for(name), [path])
    ]


@pytest.mark.parametrize("name", FILES)
def test_reference_evidence(name):
    expected = [
        float(row["log_likelihood"])
        for row in reference("fit.csv")
        if row["file"] == name.replace("_app", "_wide")
    ]
    assert infosurf.fit(job_for(name), DATA / name).models["log_likelihood"].tolist() == pytest.approx(
        expected, abs=1e-9
    )


@pytest.mark.parametrize("name", FILES)
def test_a_messy_copy_reads_as_the_clean_one(tmp_path, name):
    header, *rows = rows_of(name)
    commas = [
        [f" {c.replace('.', ',') if c.replace('.', '').isdigit() else c.upper()} " for c in row]
        for row in rows
    ]
    messy = [
        ["Results, spring"],
        [],
        [c.title() for c in header] + [""],
        *commas[::-1],
        [""] * len(header),
        [],
    ]
    assert sorted(content(name, saved(tmp_path, messy, delimiter=";")), key=str) == sorted(
        content(name, DATA / name), key=str
    )


@pytest.mark.parametrize("name", FILES)
def test_a_workbook_reads_as_the_csv(tmp_path, name):
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet("data")
    for row in rows_of(name):
        sheet.append([float(c) if c.replace(".", "", 1).isdigit() else c or None for c in row])
    book.save(tmp_path / "data.xlsx")
    assert content(name, tmp_path / "data.xlsx") == content(name, DATA / name)


@pytest.mark.parametrize(
    ("name", "row", "column", "value", "message"),
    [
        ("session.csv", 3, "red_action", "jump", "row 4: red_action is 'jump', which is not one of go, stop"),
        ("session.csv", 3, "red", "r1", "row 4: its red player is already in round 1, at .*row 2"),
        ("session.csv", 8, "red", "b1", "row 9: its red player was blue"),
        ("session.csv", 3, "pi", "1.5", "row 4: pi: 1.5 is not allowed"),
        ("session.csv", 3, "A", "4", "row 4: its design differs"),
        ("session.csv", 1, "A", "3,330", "row 2: .* may be thousands or decimals"),
        ("session.csv", 3, "round", "", "row 4: the column 'round' is empty"),
        ("session.csv", 9, "blue", "b33", "row 10: its blue player was not in round 1"),
        ("session.csv", 3, "world", "ada@example.org", "row 4: world is '.withheld.'"),
        ("session.csv", 0, "world", "state", "has no column 'world'"),
        ("sessions_with_gaps.csv", 0, "red_bot", "red_bots", "Did you mean 'red_bot'"),
        ("nodegame_db.csv", 19, "bonus", "7", "row 20: no world pays a bonus of 7"),
        ("nodegame_db.csv", 1, "treatment", "pilot", "row 2: treatment 'pilot' is unknown"),
        ("otree_app.csv", 1, "group.id_in_subsession", "2", "this group has 3 rows"),
        ("otree_wide.csv", 1, "stopgo.2.group.go", "7", "row 2, round 2: group.go is '7'"),
    ],
)
def test_faults_are_refused_with_their_row(tmp_path, name, row, column, value, message):
    rows = rows_of(name)
    rows[row][rows[0].index(column)] = value
    with pytest.raises(InputError, match=message):
        infosurf.fit(job_for(name), saved(tmp_path, rows), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("names", [["session.csv"] * 2, ["otree_wide.csv", "otree_app.csv"]])
def test_a_session_given_twice_is_refused(names):
    with pytest.raises(InputError, match="row 2.*: repeats .*row 2"):
        read_sessions(job_for(names[0]), [DATA / name for name in names])


def test_sessions_across_files(tmp_path):
    header, *rows = rows_of("session.csv")
    first = saved(tmp_path, [header, *rows[:7]]).rename(tmp_path / "first.csv")
    assert read_sessions(PLAIN, [first, saved(tmp_path, [header, *rows[7:]])]) == read_sessions(
        PLAIN, [DATA / "session.csv"]
    )
    namesakes = read_sessions(PLAIN, [DATA / "session.csv", DATA / "sessions_with_gaps.csv"])
    assert [session.name for session in namesakes] == ["s1 #1", "s1 #2", "s2"]


def test_a_lost_row_is_refused_unless_absences_are_allowed(tmp_path):
    rows = rows_of("session.csv")
    path = saved(tmp_path, rows[:9] + rows[10:])
    with pytest.raises(InputError, match="was not in round 2"):
        read_sessions(PLAIN, [path])
    assert len(read_sessions(PLAIN.replace(data={"absences": True}), [path])[0].matches) == 20


def test_both_roles_may_be_numbered_from_one(tmp_path):
    header, *rows = rows_of("session.csv")
    numbered = [[*row[:4], row[4][1:], row[5][1:], *row[6:]] for row in rows]
    assert read_sessions(PLAIN, [saved(tmp_path, [header, *numbered])]) == read_sessions(
        PLAIN, [DATA / "session.csv"]
    )


def test_no_worker_id_or_address_reaches_an_output(tmp_path):
    header, *rows = rows_of("sessions_with_gaps.csv")
    names = {
        "s1": "A2ZX9QW81KLM0P",
        "s2": "<b>ada@example.org",
        "r1": "bob@example.org",
        "b2": "A1B2C3D4E5F6G7",
    }
    result = infosurf.fit(
        PLAIN, saved(tmp_path, [header, *([names.get(c, c) for c in row] for row in rows)]), tmp_path / "out"
    )
    written = str(result) + "".join(
        path.read_text() for path in (tmp_path / "out").rglob("*") if path.is_file()
    )
    assert not any(secret.casefold() in written.casefold() for secret in [*names.values(), "example.org"])
    assert (
        "made by a time-out" in written
        and "had met a bot earlier" in written
        and "played with a bot" in written
    )
