"""Runs a page's examples in order, in a new project folder. It needs only an installed infosurf.

A block marked `file=NAME` is saved under that name. Other `sh` and `python` blocks are run, unless marked
`elsewhere` (they need a cluster, another program, or minutes). Other `toml` blocks are loaded as jobs.
"""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

BLOCK = re.compile(r"^```(\w+) *(\S*)\n(.*?)^```", re.S | re.M)


def in_bash(line):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(["bash", "-ec", line], env=os.environ | {"PATH": path}, check=True)


def run_page(page, shell=in_bash):
    """Returns the number of blocks that were used. `shell` runs one line."""
    blocks = [
        block
        for block in BLOCK.findall(Path(page).read_text())
        if block[1] != "elsewhere" and block[0] != "text"
    ]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shell("infosurf init .")
        script = []
        for language, mark, code in blocks:
            if mark:
                Path(mark.removeprefix("file=")).write_text(code)
            elif language == "sh":
                for line in code.splitlines():
                    shell(line)
            else:
                script.append(
                    code
                    if language == "python"
                    else f"import infosurf, tomllib; infosurf.Job(**tomllib.loads({code!r}))"
                )
        with mock.patch.object(sys, "path", [folder, *sys.path]):
            exec("\n".join(script), {"__name__": "__main__"})
    return len(blocks)


if __name__ == "__main__":
    run_page(sys.argv[1])
