"""Runs a page's examples in order, in a new project folder. It needs only an installed infosurf.

A block marked `file=NAME` is saved under that name. Other `sh` and `python` blocks are run, unless marked
`elsewhere` (they need a cluster, another program, or minutes). Other `toml` blocks are loaded as jobs.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r"^```(\w+) *(\S*)\n(.*?)^```", re.S | re.M)


def run_page(page):
    """Returns the number of blocks that were used."""
    blocks = [
        block
        for block in BLOCK.findall(Path(page).read_text())
        if block[1] != "elsewhere" and block[0] != "text"
    ]
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    }
    with tempfile.TemporaryDirectory() as folder:

        def run(*command):
            subprocess.run(command, cwd=folder, env=environment, check=True)

        run("infosurf", "init", ".")
        script = []
        for language, mark, code in blocks:
            if mark:
                (Path(folder) / mark.removeprefix("file=")).write_text(code)
            elif language == "sh":
                run("bash", "-ec", code)
            else:
                script.append(
                    code
                    if language == "python"
                    else f"import infosurf, tomllib; infosurf.Job(**tomllib.loads({code!r}))"
                )
        run(sys.executable, "-c", "\n".join(script))
    return len(blocks)


if __name__ == "__main__":
    run_page(sys.argv[1])
