"""A file of answered trials that only grows: one JSON record a line, synced before it counts."""

import json
import os
from pathlib import Path
from typing import Any

from infosurf.errors import InputError
from infosurf.files.writing import sync_folder


class Journal:
    def __init__(self, path: Path) -> None:
        self.path, self._read = path, 0

    def append(self, record: dict[str, Any]) -> None:
        # The line break comes first, so that a record torn by a crash cannot swallow the next one.
        if is_new := not self._read:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(b"\n" + json.dumps(record).encode())
            file.flush()
            os.fsync(file.fileno())
        if is_new:
            sync_folder(self.path.parent)

    def news(self) -> list[dict[str, Any]]:
        """The records that any process has added since the last call."""
        if not self.path.exists():
            return []
        with self.path.open("rb") as file:
            file.seek(self._read)
            lines = file.read().splitlines(keepends=True)
        records, unread = [], 0
        for line in lines:
            unread += len(line)
            try:
                records.append(json.loads(line))
            except ValueError:
                if line.strip(b"\0 \r\n")[:1] not in b"{":
                    raise InputError(
                        f"{self.path}: is not a journal of trials. Choose another file."
                    ) from None
            else:
                self._read, unread = self._read + unread, 0
        return records
