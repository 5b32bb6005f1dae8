"""A new project folder, with the example jobs and the Slurm scripts."""

import shutil
from pathlib import Path

from infosurf.errors import InputError
from infosurf.files.results import Where
from infosurf.files.writing import check_writable

_PACKAGE = Path(__file__).parent


def init(folder: Where) -> list[Path]:
    """Copy `jobs/` and `slurm/` into a folder, and return the files. Nothing is ever overwritten."""
    # A wheel carries the files inside the package; a checkout has them at its top.
    source = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parents[1]
    files = [
        file for name in ("jobs", "slurm") for file in sorted((source / name).iterdir()) if file.is_file()
    ]
    check_writable(Path(folder))
    copies = [Path(folder) / file.relative_to(source) for file in files]
    if taken := [copy for copy in copies if copy.exists()]:
        raise InputError(f"{taken[0]}: exists already. Choose a new folder.")
    for file, copy in zip(files, copies, strict=True):
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    return copies
