"""Finds the pictures that a table names by a path from anywhere, or by a name without its folder or suffix."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, islice
from operator import eq
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from visdis.errors import VisdisError
from visdis.sources.files.allowed_paths import AllowedPaths
from visdis.sources.files.folders import Folders, is_split, split_in, walk
from visdis.sources.files.grids import PICTURE_NAME, PREVIEW_ROWS, Cells
from visdis.sources.files.tables import Table, cell_text, read_table

_MAX_INDEXED_FILES = 2_000_000  # that are searched for a table's pictures
_ABSOLUTE_PATH = re.compile(r"[/\\~]|\w+:")
# Addresses that only the machine that wrote them can open: a storage bucket's, and the annotation tool Label Studio's.
_FOREIGN_URL = re.compile(r"(s3|gs|az|azure-blob)://|https?://[^/]+/data/(upload|local-files)/")
_LOCAL_FILES_PREFIX = re.compile(r".*/data/local-files/\?d=")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # which Label Studio puts before the name of each file

_PicturesByRow = dict[int, Path]


class TwoFolders(VisdisError):
    """Two folders fit a table's pictures equally well."""


class _Row(NamedTuple):
    number: int
    cells: Cells
    standard: dict[str, str]
    file: str  # the picture's path or URL, as it is written


class _FolderFit(NamedTuple):
    """How well a folder fits some rows of a table. Fits are compared field by field, and the greatest is best."""

    names_in_row: int  # how many of the folder's names are also cells of the rows
    named_by_table: bool
    pictures: int
    is_training_split: bool
    holds_only_splits: bool
    shallowness: int


@dataclass
class Finder:
    """Resolves the file names in tables to the pictures below a folder."""

    root: Path  # searched when the paths in a table do not lead to its pictures
    allowed: AllowedPaths
    files: Sequence[Path] | None = None  # those below the root, if they have been listed

    def read(self, path: Path) -> Table:
        """Open a table of pictures. Without a known heading, the column that names pictures is its file column."""
        return read_table(path, ("file", "url"), lambda text: PICTURE_NAME.fullmatch(text) or self._matches(text))

    def located(self, table: Table) -> Iterator[tuple[int, Cells, dict[str, str], str]]:
        """Yield the number, cells, standard row and location of each row that names a picture, even a missing one."""
        rows = _rows_with_file(table)
        first_rows = list(islice(rows, PREVIEW_ROWS))
        if not first_rows:
            raise VisdisError(f"{table.path} names no pictures. Give each row a file's path or a URL.")
        folder = table.path.parent
        found: _PicturesByRow = {}
        if not any(self._exists(row.file, folder) for row in first_rows):
            first_rows.extend(rows)  # the search needs every row
            found = self._search(table.path, first_rows)
        locate = cache(self.allowed.locate)  # a picture may have a row for each of its captions
        for row in chain(first_rows, rows):
            location = found.get(row.number) or locate(row.file, folder)
            yield row.number, row.cells, row.standard, str(location)

    def _exists(self, file: str, folder: Path) -> bool:
        """Return whether the text is a URL, or the path from `folder` to a file that may be read."""
        if _FOREIGN_URL.match(file):
            return False
        try:
            location = self.allowed.locate(file, folder)
        except VisdisError:
            return False
        return "://" in location or os.path.isfile(location)  # noqa: PTH113

    def _search(self, table: Path, rows: Sequence[_Row]) -> _PicturesByRow:
        """Return the picture below the root that each row means.

        A row's cells may name its folder, such as its split or its class. Rows with the same such hints get their
        folders together.
        """
        folder_keys = self._folder_keys()
        matches: dict[frozenset[str], dict[Folders, _PicturesByRow]] = defaultdict(lambda: defaultdict(dict))
        no_path_fits = not any(self._matches(row.file) for row in rows)
        for row in rows:
            candidates = self._matches(row.file)
            if not candidates and (no_path_fits or _ABSOLUTE_PATH.match(row.file)):
                candidates = self._matches_from_elsewhere(row.file)
            cell_keys = {_folder_key(cell_text(cell)) for cell in row.cells}
            hints = frozenset(cell_keys & folder_keys)
            for folder, picture in candidates:
                matches[hints][folder].setdefault(row.number, picture)
        found: _PicturesByRow = {}
        for hints, by_folder in matches.items():
            found |= self._choose_folders(table, hints, by_folder)
        return found

    def _choose_folders(
        self, table: Path, hints: frozenset[str], by_folder: dict[Folders, _PicturesByRow]
    ) -> _PicturesByRow:
        """Return the pictures of the best folders. Of two folders that match the same row, only the better is used."""
        fits = {folder: _fit(folder, len(pictures), hints, table) for folder, pictures in by_folder.items()}
        found: _PicturesByRow = {}
        folder_of_row: dict[int, Folders] = {}
        for folder in sorted(fits, key=lambda folder: fits[folder], reverse=True):
            pictures = by_folder[folder]
            contested_rows = pictures.keys() & found.keys()
            if not contested_rows:
                found |= pictures
                folder_of_row |= dict.fromkeys(pictures, folder)
                continue
            number = min(contested_rows)
            if fits[folder] == fits[folder_of_row[number]]:
                first = found[number].relative_to(self.root)
                second = pictures[number].relative_to(self.root)
                raise TwoFolders(
                    f"Row {number} of {table} may mean {first} or {second}. Write the folder in the table."
                )
        return found

    def _matches(self, name: str) -> list[tuple[Folders, Path]]:
        """Return each picture whose path ends as `name` does, or the other way round, with the folders `name` omits."""
        *folders, file_name = name.replace("\\", "/").removeprefix("./").split("/")
        same_name = self._index.get(file_name.casefold(), [])
        matching = [parts for parts in same_name if _end_alike(parts[:-1], folders)]
        written_parts = len(folders) + 1
        return [(parts[:-written_parts], self.root.joinpath(*parts)) for parts in matching]

    def _matches_from_elsewhere(self, name: str) -> list[tuple[Folders, Path]]:
        """Return `_matches` for the longest end of a path that fits, as it was written on another machine."""
        if _is_web_address(name):
            return []
        path = _LOCAL_FILES_PREFIX.sub("", name).replace("\\", "/")
        if path.rpartition("/")[2].casefold() not in self._index:
            path = unquote(path)
        *folders, file_name = path.split("/")
        if file_name.casefold() not in self._index:
            return self._matches(_UPLOAD_PREFIX.sub("", file_name))
        for start in range(len(folders) + 1):
            matches = self._matches("/".join([*folders[start:], file_name]))
            if not matches:
                continue
            # Where cat/5.jpg is missing from a folder cat/ that is here, dog/5.jpg is another picture.
            return [match for match in matches if not start or not self._has_sibling(match[0], folders[start - 1])]
        return []

    def _has_sibling(self, folder: Folders, name: str) -> bool:
        return bool(folder) and (*folder[:-1], name) in self._folders

    @cached_property
    def _folders(self) -> set[Folders]:
        """Return every folder that has pictures in or below it."""
        parents = {parts[:-1] for parts in chain.from_iterable(self._index.values())}
        return {parent[:depth] for parent in parents for depth in range(1, len(parent) + 1)}

    def _folder_keys(self) -> set[str]:
        """Return the key of every folder that has pictures in or below it."""
        return {_folder_key(folder[-1]) for folder in self._folders}

    @cached_property
    def _index(self) -> dict[str, list[tuple[str, ...]]]:
        """Return the pictures' paths from the root, under each name that a table may call them by."""
        files: Iterable[Path] | None = self.files
        if files is None:
            files = islice(walk(self.root, self.allowed), _MAX_INDEXED_FILES)
        index = defaultdict(list)
        with suppress(VisdisError):  # a folder beside the table may be one that cannot be read
            for file in files:
                if PICTURE_NAME.fullmatch(file.name):
                    for name in _names_of(file):
                        index[name.casefold()].append(file.parts[len(self.root.parts) :])
        return index


def _is_web_address(text: str) -> bool:
    return text.startswith(("http://", "https://")) and not _FOREIGN_URL.match(text)


def _rows_with_file(table: Table) -> Iterator[_Row]:
    for number, cells in table.body:
        standard = table.standard(cells)
        file = standard["file"] or standard["url"]
        if file:
            yield _Row(number, cells, standard, file)


def _names_of(file: Path) -> set[str]:
    """Return the file's name with and without its suffix, and without the leading zeros that a spreadsheet drops."""
    names = {file.name, file.stem}
    if file.stem.isdigit():
        names.add(file.stem.lstrip("0"))
    return names - {""}


def _end_alike(first: Sequence[str], second: Sequence[str]) -> bool:
    """Return whether the shorter of two lists of folders is the end of the longer."""
    return all(map(eq, reversed(first), reversed(second)))


def _fit(folder: Folders, pictures: int, hints: frozenset[str], table: Path) -> _FolderFit:
    keys = set(map(_folder_key, folder))
    return _FolderFit(
        names_in_row=len(hints & keys),
        named_by_table=_folder_key(table.stem) in keys or _folder_key(table.parent.name) in keys,
        pictures=pictures,
        is_training_split=_folder_key("train") in keys,
        holds_only_splits=all(map(is_split, folder)),
        shallowness=-len(folder),
    )


def _folder_key(name: str) -> str:
    """Return a key that ignores case, and is the same for one split's names, such as "valid" and "val_images"."""
    return split_in(name)[:3] or name.casefold()
