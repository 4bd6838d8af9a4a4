"""Finds the pictures that a table names by a path from anywhere, or by a name without its folder or suffix."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from operator import eq
from pathlib import Path

from visdis.errors import VisdisError
from visdis.sources.files.allowed_paths import AllowedPaths
from visdis.sources.files.folders import Folders, is_split, split_in, walk
from visdis.sources.files.grids import PICTURE_NAME, TOP, Cells
from visdis.sources.files.tables import Table, cell_text, read_table

_MOST_FILES = 2_000_000  # looked through for a table's pictures


class TwoFolders(VisdisError):
    """Either could hold a table's pictures."""


@dataclass
class Finder:
    root: Path  # below which the pictures lie, unless their paths from the table are right
    allowed: AllowedPaths
    files: Sequence[Path] | None = None  # those below the root, if they have been listed

    def read(self, path: Path) -> Table:
        return read_table(path, ("file", "url"), lambda text: PICTURE_NAME.fullmatch(text) or self._matches(text))

    def located(self, table: Table) -> Iterator[tuple[int, Cells, dict[str, str], str]]:
        """Each row that names a picture, whether or not it exists: its number, cells, standard row and location."""
        standard = ((number, cells, table.standard(cells)) for number, cells in table.body)
        rows = ((number, cells, row, file) for number, cells, row in standard if (file := row["file"] or row["url"]))
        if not (top := list(islice(rows, TOP))):
            raise VisdisError(f"{table.path} names no pictures. Give each row a file's path or a URL.")
        found: dict[int, Path] = {}
        if not any(self._is_there(file, table.path.parent) for *_, file in top):
            top += rows
            found = self._sought(table.path, [(number, cells, file) for number, cells, _, file in top])
        locations: dict[str, str] = {}
        for number, cells, row, file in chain(top, rows):
            if number not in found and file not in locations:
                locations[file] = self.allowed.locate(file, table.path.parent)
            yield number, cells, row, str(found.get(number) or locations[file])

    def _is_there(self, file: str, folder: Path) -> bool:
        with suppress(VisdisError):
            return "://" in (location := self.allowed.locate(file, folder)) or os.path.isfile(location)  # noqa: PTH113
        return False

    def _sought(self, table: Path, rows: Iterable[tuple[int, Cells, str]]) -> dict[int, Path]:
        """Of folders that have the same names, one serves: that which the row or the table names, or the fullest."""
        offers: dict[frozenset[str], dict[Folders, dict[int, Path]]] = defaultdict(lambda: defaultdict(dict))
        folders = {
            _hint(name) for name in {name for some in self._index.values() for parts in some for name in parts[:-1]}
        }
        for number, cells, file in rows:
            hints = frozenset(folders.intersection(_hint(cell_text(cell)) for cell in cells))
            for folder, picture in self._matches(file):
                offers[hints][folder].setdefault(number, picture)
        found: dict[int, Path] = {}
        own = {_hint(table.stem), _hint(table.parent.name)}
        for hints, offered in offers.items():
            fits = {
                folder: (
                    len(hints & (names := set(map(_hint, folder)))),
                    bool(own & names),
                    len(some),
                    "tra" in names,
                    all(map(is_split, folder)),
                    -len(folder),
                )
                for folder, some in offered.items()
            }
            taken: dict[int, Folders] = {}
            for folder in sorted(fits, key=fits.__getitem__, reverse=True):
                if not (shared := offered[folder].keys() & taken.keys()):
                    taken |= dict.fromkeys(offered[folder], folder)
                    found |= offered[folder]
                elif fits[folder] == fits[taken[number := min(shared)]]:
                    both = " or ".join(str(p.relative_to(self.root)) for p in (found[number], offered[folder][number]))
                    raise TwoFolders(f"Row {number} of {table} may mean {both}. Write the folder in the table.")
        return found

    def _matches(self, name: str) -> list[tuple[Folders, Path]]:
        """Each picture whose path ends as `name` does, or the other way round, with the folders that `name` omits."""
        *folders, last = name.replace("\\", "/").removeprefix("./").split("/")
        named = self._index.get(last.casefold(), [])
        found = [parts for parts in named if all(map(eq, parts[-2::-1], folders[::-1]))]
        if not found and len(named) == 1 and re.match(r"/|\w:", name):  # a path on another machine
            found = named
        return [(parts[: -1 - len(folders)], self.root.joinpath(*parts)) for parts in found]

    @cached_property
    def _index(self) -> dict[str, list[tuple[str, ...]]]:
        index = defaultdict(list)
        with suppress(VisdisError):  # a folder beside the table that may not be read
            for file in islice(walk(self.root, self.allowed), _MOST_FILES) if self.files is None else self.files:
                if PICTURE_NAME.fullmatch(file.name):
                    # A spreadsheet drops the zeros before a number.
                    for name in {file.name, file.stem, file.stem.lstrip("0") if file.stem.isdigit() else ""} - {""}:
                        index[name.casefold()].append(file.parts[len(self.root.parts) :])
        return index


def _hint(name: str) -> str:
    """The same for "valid", "val.csv" and "val_images"."""
    return split_in(name)[:3] or name.casefold()
