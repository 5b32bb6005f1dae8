"""python -m benchmarks [SECTION ...] [--baseline DIR]"""

import argparse
import importlib
import os
import re
import tempfile
from pathlib import Path

for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)
os.environ["OPENBLAS_NUM_THREADS"] = "1"

SECTIONS = (
    "paper",
    "kernel",
    "growth",
    "reach",
    "commands",
    "scheduling",
    "crowd",
    "efficiency",
    "kills",
    "sampling",
    "studies",
    "learning",
    "searching",
    "ranges",
    "sets",
    "bandit",
    "fitting",
    "estimation",
    "adaptive",
    "serving",
)
PAGES = [Path(__file__).parents[1] / "docs" / name for name in ("benchmarks.md", "results.md")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument(
        "--baseline", type=Path, help="a folder with the plain lumped.py, studies.py and their kin"
    )
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the runs' results")
    options = parser.parse_args()
    for name in options.sections or SECTIONS:
        with tempfile.TemporaryDirectory() as scratch:
            folder = options.keep or Path(scratch)
            text = "\n\n".join(
                importlib.import_module(f"benchmarks.{name}").run(folder.resolve(), options.baseline)
            )
        print(f"{name}\n{text}\n", flush=True)
        marked = f"(<!-- {name} -->\n).*?(<!-- end -->)"
        for page in PAGES:
            filled = re.sub(
                marked, lambda m, text=text: f"{m[1]}{text}\n{m[2]}", page.read_text(), flags=re.S
            )
            page.write_text(filled)


if __name__ == "__main__":
    main()
