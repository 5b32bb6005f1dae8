"""Worker jobs at awkward sites. Slurm's commands, the workers and the clock are simulated."""

import subprocess
from dataclasses import dataclass

import pytest

from infosurf.errors import InputError, RunError
from infosurf.execution import controller
from infosurf.execution.fleet import Fleet
from infosurf.execution.site import Site

HOUR = 3600
BUSY = "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation"
POLICY = "sbatch: error: {}\nsbatch: error: Batch job submission failed: Job violates accounting/QOS policy"


@dataclass
class Job:
    born: float
    state: str = "PD"


class SimulatedSlurm:
    """Jobs wait `wait` seconds, and then have a worker for `life` seconds."""

    wait, life, reason = 10, 1e9, "Priority"
    start = "R"
    """The state in which a job's wait ends."""
    log = None
    banner, cluster = "", None
    most_jobs = largest_array = 10_000
    refusal = None
    takes_jobs_anyway = False
    squeue_does, scancel_does = "answer", "answer"

    def __init__(self, folder):
        self.now, self.jobs, self.calls, self.peak = 0, {}, [], 0
        self.controller = controller.Controller(Site(None), "ours", folder)
        self.fleet = Fleet(self.controller, "script", "host", grace=2)

    def live(self, *states):
        return {name for name, job in self.jobs.items() if job.state in (states or ("PD", "R"))}

    def count(self, program):
        return self.calls.count(program)

    def go(self, seconds, wanted):
        for _ in range(0, seconds, 2):
            self.now += 2
            for name in self.live():
                job = self.jobs[name]
                if self.now > job.born + self.wait + self.life:
                    job.state = "CD"
                elif self.now > job.born + self.wait and job.state == "PD":
                    job.state = self.start
                    if self.log:
                        self.controller.log(name).write_text(self.log)
            self.fleet.tend(self.now, wanted, self.live("R"), ())
            self.peak = max(self.peak, len(self.live()))

    def run(self, command, **_):
        program, *words = command
        self.calls.append(program)
        options = dict(word[2:].partition("=")[::2] for word in words if word.startswith("--"))
        does = getattr(self, f"{program}_does", "answer")
        if does == "hang":
            raise subprocess.TimeoutExpired(command, 1)
        if does == "fail":
            code, output = 1, "error: Unable to contact slurm controller"
        elif does == "nothing" or (program != "sbatch" and options.get("clusters") != self.cluster):
            code, output = 0, ""
        else:
            code, output = getattr(self, program)(options, [word for word in words if word[0] != "-"])
        streams = (self.banner, output) if code else (f"{self.banner}{output}\n{self.banner}", "")
        return subprocess.CompletedProcess(command, code, *streams)

    def sbatch(self, options, _):
        size = int(options.get("array", "0-0")[2:]) + 1
        if self.refusal and not self.takes_jobs_anyway:
            return 1, self.refusal
        if "array" in options and size > self.largest_array:
            return 1, "sbatch: error: Batch job submission failed: Invalid job array specification"
        if len(self.live()) + size > self.most_jobs:
            return 1, POLICY.format("QOSMaxSubmitJobPerUserLimit")
        number = str(len(self.calls))
        for name in [f"{number}_{task}" for task in range(size)] if "array" in options else [number]:
            self.jobs[name] = Job(self.now)
        return (1, self.refusal) if self.refusal else (0, ";".join(filter(None, [number, self.cluster])))

    def squeue(self, options, _):
        asked = options["jobs"].split(",") if "jobs" in options else None
        names = [name for name in self.jobs if asked is None or name.partition("_")[0] in asked]
        return 0, "\n".join(f"{name} {self.jobs[name].state} {self.reason}" for name in names)

    def scancel(self, options, names):
        for name in self.live() if "name" in options else names:
            self.jobs[name].state = "CA"
        return 0, ""


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(**habits):
        slurm = SimulatedSlurm(tmp_path)
        vars(slurm).update(habits)
        monkeypatch.setattr(controller.subprocess, "run", slurm.run)
        monkeypatch.setattr(controller.time, "sleep", lambda seconds: None)
        return slurm

    return make


def test_one_array_and_no_polling_once_workers_are_connected(site):
    slurm = site(wait=HOUR)
    slurm.go(HOUR, 200)
    assert slurm.fleet.state == ", 200 jobs queued (Priority)"
    assert slurm.count("sbatch") == 1 and slurm.count("squeue") <= 35
    slurm.go(10, 200)
    calls = len(slurm.calls)
    slurm.go(HOUR, 200)
    assert len(slurm.calls) == calls and len(slurm.live("R")) == 200


@pytest.mark.parametrize(
    "habits",
    [
        {},
        {"squeue_does": "fail"},
        {"squeue_does": "hang"},
        {"squeue_does": "nothing"},
        {"cluster": "elsewhere"},
        {"banner": "Welcome! 12 of 400 hours are left.\n"},
        {"banner": "Hours left:\n400\n"},
        {"largest_array": 7},
        {"largest_array": 0},
        {"refusal": BUSY, "takes_jobs_anyway": True},
    ],
    ids=str,
)
def test_workers_are_replaced_and_never_doubled(site, habits):
    slurm = site(wait=200, life=600, **habits)
    slurm.go(2000, 20)
    assert slurm.peak == 20 and len(slurm.live("R")) == 20 and len(slurm.jobs) == 60
    assert slurm.count("squeue") < 30


@pytest.mark.parametrize("squeue", ["fail", "nothing"])
@pytest.mark.parametrize("sbatch", [None, BUSY])
def test_jobs_that_can_never_be_seen_stop_the_run(site, squeue, sbatch):
    slurm = site(wait=1e9, squeue_does=squeue, refusal=sbatch, takes_jobs_anyway=True)
    with pytest.raises(RunError, match="timed out" if sbatch else "`squeue`"):
        slurm.go(5 * HOUR, 20)
    assert slurm.peak == 20 and slurm.count("sbatch") <= 12


def test_a_busy_controller_at_the_first_job(site):
    slurm = site(refusal=BUSY)
    slurm.controller.check("script")
    slurm.go(300, 20)
    slurm.refusal = None
    slurm.go(300, 20)
    assert len(slurm.live("R")) == len(slurm.jobs) == 20 and slurm.count("sbatch") < 12


def test_a_controller_that_never_answers(site):
    with pytest.raises(RunError, match="Socket timed out"):
        site(refusal=BUSY).go(2 * HOUR, 20)


def test_a_spent_allocation_stops_the_run_once_its_workers_have_ended(site, capsys):
    slurm = site(life=HOUR)
    slurm.go(20, 10)
    slurm.refusal = POLICY.format("AssocGrpCPUMinutesLimit")
    slurm.go(HOUR - 20, 20)
    assert capsys.readouterr().err.count("AssocGrpCPUMinutesLimit") == 1 and "refuses" in slurm.fleet.state
    assert slurm.count("sbatch") < 25
    with pytest.raises(RunError, match="AssocGrpCPUMinutesLimit"):
        slurm.go(90, 20)
    with pytest.raises(InputError, match="AssocGrpCPUMinutesLimit"):
        slurm.controller.check("script")


def test_a_limit_on_jobs_is_filled_and_kept_filled(site, capsys):
    slurm = site(most_jobs=13, life=600)
    slurm.go(1000, 100)
    assert len(slurm.live("R")) == 13 and len(slurm.jobs) == 26 and slurm.count("sbatch") < 50
    assert "no more than 13 worker jobs" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("habits", "message"),
    [
        ({"start": "F", "log": "no such module"}, "no such module"),
        ({"start": "NF"}, "as NF. It left no log"),
        ({"wait": 1e9, "reason": "PartitionTimeLimit"}, "never start .* PartitionTimeLimit"),
        ({"wait": 1e9, "reason": "AssocGrpCPUMinutesLimit"}, "never start .* AssocGrpCPUMinutesLimit"),
        ({"life": 60, "scancel_does": "fail"}, "`scancel` keeps failing"),
    ],
)
def test_jobs_that_lead_nowhere_stop_the_run(site, habits, message):
    slurm = site(**habits)
    with pytest.raises(RunError, match=message):
        slurm.go(HOUR, 20)
    assert slurm.peak == 20 and len(slurm.jobs) <= 70


def test_a_lost_node_or_a_limit_that_lifts_is_no_failure(site):
    slurm = site(start="NF", reason="AssocGrpCPURunMinutesLimit")
    slurm.go(16, 20)
    slurm.start, slurm.wait = "R", 1000
    slurm.go(1200, 20)
    assert len(slurm.live("R")) == 20 and len(slurm.jobs) == 40


def test_a_time_limit_shorter_than_was_asked_for_is_learnt(site):
    slurm = site(life=300, log="*** JOB 1 ON n1 CANCELLED AT 12:00 DUE TO TIME LIMIT ***")
    slurm.go(400, 2)
    assert slurm.fleet.life == pytest.approx(300, abs=4)
