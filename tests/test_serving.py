"""`serve` and `export`, on real servers on loopback."""

import http.client
import json
import os
import resource
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import pytest
import tomli_w
from studies import COMMAND, spawn

import infosurf
from infosurf.adaptive.job import AdaptiveJob
from infosurf.serving import roster
from infosurf.serving.folder import ServerFolder

JOB = {
    "models": ["psychometric"],
    "design": {"stimulus": {"from": -3, "to": 3, "points": 25}},
    "parameters": {"threshold": {"from": -2, "to": 2, "points": 21}, "slope": [1, 2], "lapse_rate": 0.02},
    "stop": {"trials": 12},
    "server": {"origins": ["https://Lab.example:443/"]},
}


def written(folder, **keys):
    (folder / "job.toml").write_text(tomli_w.dumps(JOB | keys))
    return folder / "job.toml"


class Server:
    def __init__(self, folder, process):
        self.out, self.process = folder / "out", process
        line = process.stdout.readline()
        assert line.startswith("Serving on http://127.0.0.1:"), line + process.stdout.read()
        self.port, self.key = int(line.rpartition(":")[2]), (self.out / "key").read_text()

    def call(self, method, path, body=None, **headers):
        """The status, the JSON, and the headers."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            reply = connection.getresponse()
            return reply.status, json.loads(reply.read() or "null"), reply.headers
        finally:
            connection.close()

    def join(self):
        return self.call("POST", "/participants", Authorization=f"Bearer {self.key}")[1]["id"]

    def design(self, name):
        return self.call("GET", f"/participants/{name}/design")[1]

    def respond(self, name, trial, response):
        return self.call("POST", f"/participants/{name}/responses", {"trial": trial, "response": response})[0]

    def files(self):
        return {file: file.read_bytes() for file in self.out.rglob("*") if file.is_file()}


@contextmanager
def serving(folder, **keys):
    words = [*COMMAND, "serve", written(folder, **keys), "--out", folder / "out", "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            yield Server(folder, process)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served")) as own:
        yield own


def test_it_gives_the_librarys_designs_and_tables(server):
    name, rng = server.join(), np.random.default_rng(0)
    experiment = AdaptiveJob.load(server.out.parent / "job.toml").experiment
    for trial in range(1, 13):
        assert server.design(name) == {"trial": trial, "design": experiment.next_design()}
        experiment.observe(experiment.next_design(), response := int(rng.random() < 0.5))
        assert server.respond(name, trial, response) == 200
    assert server.design(name) == {"finished": "trials"} and server.respond(name, 13, 1) == 409
    assert spawn("export", server.out).returncode == 0
    trials, estimates = (
        pd.read_csv(server.out / f"{own}.csv").set_index("participant") for own in ("trials", "estimates")
    )
    pd.testing.assert_frame_equal(trials.loc[name].reset_index(drop=True), experiment.history())
    found = estimates.loc[name].set_index("parameter")
    assert found["mean"].to_dict() == pytest.approx(experiment.posterior_mean())
    assert found["mode"].to_dict() == pytest.approx(experiment.posterior_mode())


def test_the_same_answer_again_changes_nothing_and_another_is_a_conflict(server):
    name = server.join()
    with ThreadPoolExecutor(8) as threads:
        statuses = [*threads.map(lambda at: server.respond(name, 1, at % 2), range(16))]
    assert {tuple(statuses[:2])} == {tuple(statuses[at : at + 2]) for at in range(0, 16, 2)}
    assert sorted(statuses[:2]) == [200, 409] and server.design(name)["trial"] == 2


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("POST", "/{}/responses", "{", 400, "Invalid JSON"),
        ("POST", "/{}/responses", b"\xff\xfe", 400, "Invalid JSON"),
        ("POST", "/{}/responses", "[" * 4000, 400, "Invalid JSON"),
        ("POST", "/{}/responses", "[1, 1]", 400, "should be an object"),
        ("POST", "/{}/responses", {"trial": 2}, 400, "response: Field required"),
        (
            "POST",
            "/{}/responses",
            {"trial": True, "response": 1},
            400,
            "trial: Input should be a valid integer",
        ),
        ("POST", "/{}/responses", {"trial": 2, "response": 1, "cost": 9}, 400, "cost: Extra"),
        ("POST", "/{}/responses", {"trial": 2, "response": "yes"}, 400, "unknown response 'yes'"),
        ("POST", "/{}/responses", {"trial": 2, "response": [1]}, 400, "unknown response [1]"),
        ("POST", "/{}/responses", {"trial": 2, "response": None}, 400, "unknown response None"),
        ("POST", "/{}/responses", {"trial": 3, "response": 1}, 409, "no trial 3: the open one is 2"),
        ("POST", "/{}/responses", {"trial": 0, "response": 1}, 409, "no trial 0"),
        ("POST", "/{}/responses", {"trial": 1, "response": 0}, 409, "trial 1 already has the response 1"),
        ("POST", "/{}/responses", " " * 5000, 413, "up to 4,096 bytes"),
        ("POST", "/{}0/responses", {"trial": 2, "response": 1}, 404, "unknown participant"),
        ("GET", "/..%2Fkey/design", None, 404, "unknown participant"),
        ("GET", "/{}", None, 404, "no such path"),
        ("GET", "", None, 405, "takes POST"),
        ("POST", "", None, 401, "the server's key"),
    ],
)
def test_a_bad_request_gets_its_cause_and_changes_nothing(server, method, path, body, status, cause):
    server.respond(name := server.join(), 1, 1)
    before = server.files(), server.design(name)
    found, reply, _ = server.call(method, "/participants" + path.format(name), body)
    assert found == status and cause in reply["error"]
    assert (server.files(), server.design(name)) == before


def test_the_key_is_the_owners_and_opens_no_data(server):
    assert all((server.out / name).stat().st_mode & 0o077 == 0 for name in ("key", "participants"))
    assert server.call("POST", "/participants", Authorization="Bearer é" + server.key)[0] == 401
    assert (
        server.call("GET", f"/participants/{server.key}/design", Authorization=f"Bearer {server.key}")[0]
        == 404
    )


def test_only_listed_origins_are_allowed(server):
    path, allow = f"/participants/{server.join()}/responses", "Access-Control-Allow-Origin"
    status, _, headers = server.call("OPTIONS", path, Origin="https://lab.example")
    assert (status, headers[allow]) == (204, "https://lab.example")
    assert server.call("POST", path, "{", Origin="https://lab.example")[2][allow] == "https://lab.example"
    before = server.files()
    status, _, headers = server.call(
        "POST", path, {"trial": 1, "response": 1}, Origin="https://lab.example.org"
    )
    assert (status, headers[allow], server.files()) == (403, None, before)


def test_a_second_server_or_another_job_is_refused(server, tmp_path):
    job = server.out.parent / "job.toml"
    assert "another server is using it" in spawn("serve", job, "--out", server.out, "--port", 0).stderr
    assert "cannot listen" in spawn("serve", job, "--out", tmp_path / "out", "--port", server.port).stderr
    assert not (tmp_path / "out").exists()
    others = [{"parameters": JOB["parameters"] | {"lapse_rate": 0.03}}, {"cost": 2}, {"strategy": "random"}]
    for keys in others:
        with pytest.raises(infosurf.InputError, match="another (job|experiment)"):
            infosurf.serve(written(tmp_path, **keys), server.out, port=0)
    with pytest.raises(infosurf.InputError, match="without a path"):
        infosurf.serve(written(tmp_path, server={"origins": ["*"]}), tmp_path / "out", port=0)


def test_limits_a_full_disk_and_a_clean_stop(tmp_path):
    with serving(tmp_path, server={"participants": 2, "requests_a_minute": 10}) as server:
        first, second = server.join(), server.join()
        assert server.call("POST", "/participants", Authorization=f"Bearer {server.key}")[0] == 403
        assert 429 in [server.call("GET", f"/participants/{first}/design")[0] for _ in range(21)]
        size = (server.out / "participants" / f"{second}.jsonl").stat().st_size
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size + 20, resource.RLIM_INFINITY))
        assert server.respond(second, 1, 1) == 503
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert server.respond(second, 1, 0) == 200 and server.design(second)["trial"] == 2
        server.process.terminate()
        output = server.process.communicate(timeout=20)[0]
        assert server.process.returncode == 0 and first not in output and second not in output


def test_kill_9_loses_no_acknowledged_answer(tmp_path):
    acknowledged, names, rng = {}, [], np.random.default_rng(0)

    def take_part(server, name, last, enough):
        with suppress(OSError, http.client.HTTPException, json.JSONDecodeError):
            while True:
                asked = server.design(name)
                response = int(asked["design"]["stimulus"] > 0.3) ^ (asked["trial"] % 7 == 0)
                assert server.respond(name, asked["trial"], response) == 200
                acknowledged[name, asked["trial"]] = asked["design"]["stimulus"], response
                if len(acknowledged) >= last:
                    enough.set()

    for _ in range(4):
        with serving(tmp_path, stop={"trials": 1000}) as server, ThreadPoolExecutor(6) as threads:
            names, enough = names or [server.join() for _ in range(6)], threading.Event()
            last = len(acknowledged) + rng.integers(20, 80)
            parts = [threads.submit(take_part, server, name, last, enough) for name in names]
            enough.wait(30)
            os.kill(server.process.pid, signal.SIGKILL)
            assert [own.result() for own in parts] == [None] * 6
    trials = infosurf.export(tmp_path / "out")["trials"].set_index(["participant", "trial"])
    assert len(acknowledged) > 80 and trials.index.is_unique
    assert all(tuple(trials.loc[key, ["stimulus", "response"]]) == own for key, own in acknowledged.items())


def test_participants_who_left_the_memory_come_back(tmp_path, monkeypatch):
    monkeypatch.setattr(roster, "_MEMORY", 1)
    job, folder = AdaptiveJob.load(written(tmp_path, strategy="random")), ServerFolder(tmp_path / "out")
    folder.begin(job)
    own = roster.Roster(job, folder)
    names, asked = [own.join()["id"] for _ in range(2)], []
    for trial in range(1, 9):
        asked += [own.design(name)["design"]["stimulus"] for name in names]
        assert [own.respond(name, trial, 1) for name in names] == [{"recorded": trial}] * 2
    trials = infosurf.export(tmp_path / "out")["trials"].set_index("participant")["stimulus"]
    assert trials[names[0]].tolist() == asked[::2] != asked[1::2] == trials[names[1]].tolist()
