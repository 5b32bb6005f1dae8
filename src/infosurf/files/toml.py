"""Reading TOML files."""

import tomllib
from pathlib import Path
from typing import Any

from infosurf.errors import InputError


def read_toml(path: Path) -> tuple[dict[str, Any], str]:
    """The file's contents and its text. Callers name the file, with `errors.located`."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        # Text pasted from a web page brings no-break spaces.
        return tomllib.loads(text.replace("\xa0", " ")), text
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}). Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError("is not UTF-8 text. Save it with the UTF-8 encoding.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"is not valid TOML: {error}. Put text in straight quotes, write decimals with a point "
            "and a leading digit (0.5), and start comments with #."
        ) from error
