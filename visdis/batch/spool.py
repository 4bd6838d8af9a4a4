"""Keeps the manifest's entries of many keywords on disk until they are exported."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import IO, Any

from visdis.export.manifest import Entry
from visdis.types import Hit, Picture


class Spool:
    """A file with a line of JSON for each keyword. It yields them in the list's order, however they arrived."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets: dict[int, int] = {}

    def add(self, index: int, entries: Sequence[Entry]) -> None:
        """Write the entries of the keyword that has this index in the user's list."""
        self._offsets[index] = self._file.seek(0, os.SEEK_END)
        line = json.dumps([asdict(entry) for entry in entries])
        self._file.write(line.encode() + b"\n")

    def __iter__(self) -> Iterator[list[Entry]]:
        for index in sorted(self._offsets):
            self._file.seek(self._offsets[index])
            yield [_to_entry(fields) for fields in json.loads(self._file.readline())]


def _to_entry(fields: dict[str, Any]) -> Entry:
    picture = fields["picture"]
    fields["picture"] = Picture(picture["id"], Hit(**picture["hit"]), picture["query"])
    if fields["box"]:
        fields["box"] = tuple(fields["box"])
    return Entry(**fields)
