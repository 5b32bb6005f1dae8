"""The docs' examples, the starter jobs, and the direction of imports."""

import ast
import os
import re
import runpy
import shlex
import subprocess
import sys

import pytest
from doc_examples import in_bash, run_page
from studies import COARSE, ROOT, job_file, run, spawn

import infosurf

PAGES = [
    "README.md",
    *(
        f"docs/{name}.md"
        for name in (
            "jobs",
            "search",
            "sets",
            "clusters",
            "own_study",
            "games",
            "priors",
            "data",
            "from_data",
            "adaptive",
            "formats",
        )
    ),
]
SOURCE = ROOT / "src" / "infosurf"


def in_this_process(line):
    if line.startswith("infosurf "):
        done = run(*shlex.split(line, comments=True)[1:])
        assert done.returncode == 0, done.stderr
    else:
        in_bash(line)


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page):
    assert run_page(ROOT / page, in_bash if page == "README.md" else in_this_process) > 0


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)


def test_starter_jobs_load_and_are_never_overwritten(tmp_path):
    files = infosurf.init(tmp_path)
    jobs = [file for file in files if file.suffix == ".toml" and "infosurf adapt" not in file.read_text()]
    assert len(jobs) > 5 and all(infosurf.load_job(job).divergences for job in jobs)
    with pytest.raises(infosurf.InputError, match="exists already"):
        infosurf.init(tmp_path)


def test_the_fifth_model_example(tmp_path):
    job = infosurf.load_job(ROOT / "jobs" / "ewa.toml").replace(
        pairs=1, design={"A": 3, "pi": 0.4}, parameters=COARSE
    )
    expected = infosurf.grid(job.with_information(method="monte_carlo"), tmp_path / "sampled")
    found = infosurf.grid(job, tmp_path / "exact")
    assert abs(found["information"] - expected["information"]).item() < 4 * expected["standard_error"].item()


def test_a_second_run_compiles_nothing(tmp_path):
    path, watching = job_file(tmp_path), os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    assert spawn("grid", path, "--out", tmp_path / "first").returncode == 0
    second = spawn("grid", path, "--out", tmp_path / "second", env=watching).stdout
    assert "data loaded" in second and "data saved" not in second


def test_imports_point_down_the_layers():
    layers = re.findall(r"^\| `(\w+)[/.]", (ROOT / "docs" / "architecture.md").read_text(), re.M)
    for path in SOURCE.rglob("*.py"):
        own = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if (
                not own.startswith("__")
                and isinstance(node, ast.ImportFrom)
                and node.module.startswith("infosurf.")
            ):
                assert layers.index(node.module.split(".")[1]) <= layers.index(own), (path, node.module)


def test_help_loads_no_heavy_library():
    code = "import sys, infosurf.cli; print({'numpy', 'pandas', 'pydantic', 'rich'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_the_reference_page_is_current_and_whole():
    made = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
    assert made["PAGE"].read_text(encoding="utf-8") == made["page"](), "run python docs/make_api.py"
    assert set(infosurf.__all__) - set(" ".join(made["PARTS"].values()).split()) == {"__version__", "stop_go"}


def test_every_public_name_exists():
    assert all(getattr(infosurf, name) for name in infosurf.__all__)
