"""A real Slurm and a real MPI. Where they are missing these tests skip, unless CI is set."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from studies import ROOT

SANDBOX = ROOT / ".ci" / "slurm-sandbox"
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"])


def need(programs, remedy):
    if missing := [name for name in programs if not shutil.which(name, path=PATH)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{missing[0]} is not installed: {remedy}")


@pytest.fixture(autouse=True)
def installed_command(monkeypatch):
    monkeypatch.setenv("PATH", PATH)
    for variable in ("UCX_NET_DEVICES", "FI_TCP_IFACE", "FI_SOCKETS_IFACE"):  # Keep MPI on loopback.
        monkeypatch.setenv(variable, "lo")


@pytest.fixture(scope="session")
def mpi():
    need(["mpiexec"], "pip install mpi4py mpich")
    (__import__ if os.environ.get("CI") else pytest.importorskip)("mpi4py")


@pytest.fixture(scope="session")
def sandbox():
    need(["slurmctld", "slurmd", "munged"], "apt-get install slurm-wlm munge")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([SANDBOX, "up", folder], check=True, stdout=subprocess.DEVNULL)
        yield Path(folder)
        subprocess.run([SANDBOX, "down", folder], check=True)


@pytest.fixture
def slurm(sandbox, tmp_path, monkeypatch):
    """A project folder, with a space in its path, as the working directory."""
    project = tmp_path / "my project"
    shutil.copytree(ROOT / "slurm", project / "slurm")
    site = project / "slurm" / "site.yaml"
    site.write_text(
        site.read_text().replace("workers: 20", "workers: 2").replace("interface: null", "interface: lo")
    )
    monkeypatch.setenv("SLURM_CONF", str(sandbox / "slurm.conf"))
    monkeypatch.chdir(project)
    yield project
    subprocess.run(["scancel", "--partition=debug"], check=True)


@pytest.fixture
def stand_in(installed_command, tmp_path, monkeypatch):
    """Puts a shell script in place of a program."""
    folder = tmp_path / "stand-ins"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)

    def write(name, body):
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)

    return write
