"""What all tables of a job file share: strict keys, any letter case, and plain messages."""

import json
from collections.abc import Iterable
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError

from infosurf.errors import InputError, located, match_keys, match_name


class Settings(BaseModel):
    """A table with fixed keys. Build one with `parse`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, given: Any) -> Self:
        if isinstance(given, cls):
            return given
        values = match_keys({} if given is None else given, cls.model_fields, "key")
        for key, value in values.items():
            kind = cls.model_fields[key].annotation
            with located(key):
                if get_origin(kind) is Literal:
                    values[key] = match_name(value, get_args(kind), key)
                elif kind in (int, float) and isinstance(value, bool):
                    raise InputError(f"give a number, not {str(value).lower()}.")
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            found = "" if first["type"] == "missing" else f", not {first['input']!r}"
            raise InputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}{found}.") from error

    def plain(self) -> dict[str, Any]:
        """The keys that were given, as data that JSON and TOML can hold."""
        given = {key: value for key, value in self if key in self.model_fields_set and value is not None}
        return json.loads(json.dumps(given, default=_listed))


def _listed(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, Iterable) else str(value)
