"""What a batch script asks of Slurm in its #SBATCH lines."""

import re
import shlex

from infosurf.errors import InputError

_SHORT = {
    "-A": "account",
    "-a": "array",
    "-C": "constraint",
    "-e": "error",
    "-J": "job-name",
    "-M": "clusters",
    "-o": "output",
    "-p": "partition",
    "-q": "qos",
    "-t": "time",
    "-W": "wait",
}
_SHORTENED = {"cluster": "clusters"}


def directives(script: str) -> dict[str, str]:
    """Each option under its long name, with its last value.

    >>> directives("#SBATCH -t 30 --hold\\n#SBATCH --time=1:00:00 -Jmine  # why")
    {'time': '1:00:00', 'hold': '', 'job-name': 'mine'}
    """
    options, name = {}, ""
    for line in re.findall(r"^#SBATCH\s(.*)", script, re.M):
        try:
            words = shlex.split(line, comments=True)
        except ValueError as error:
            raise InputError(f"#SBATCH {line}: {error}. Correct `job-extra-directives`.") from error
        for word in words:
            if word.startswith("--"):
                name, _, value = word[2:].partition("=")
                name = _SHORTENED.get(name, name)
            elif word.startswith("-"):
                name, value = _SHORT.get(word[:2], word[:2]), word[2:]
            else:
                value = word
            options[name] = value
    return options


def slurm_seconds(time: str) -> int | None:
    """A time limit in any of Slurm's forms; None for no limit.

    >>> [slurm_seconds(time) for time in ("90", "1:30", "1:00:30", "1-2", "1-0:30", "infinite")]
    [5400, 90, 3630, 93600, 88200, None]
    """
    if not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", time):
        return None
    parts = [int(part) for part in re.split("[-:]", time)]
    first = 0 if "-" in time else 1 if len(parts) == 3 else 2
    return sum(part * unit for part, unit in zip(parts, (86400, 3600, 60, 1)[first:], strict=False)) or None


def slurm_bytes(size: str) -> int | None:
    """An amount of memory; None for all of a node's.

    >>> slurm_bytes("2G"), slurm_bytes("1"), slurm_bytes("0")
    (2147483648, 1048576, None)
    """
    found = re.fullmatch(r"(\d+)([KMGT]?)B?", size.upper())
    return (int(found[1]) * 1024 ** (1 + "KMGT".index(found[2] or "M")) or None) if found else None
