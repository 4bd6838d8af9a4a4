"""Finds the header of a table, and gives its rows as text under standard column names."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from visdis.errors import VisdisError
from visdis.sources.files.grids import (
    KEYED_SUFFIXES,
    PICTURE_NAME,
    PREVIEW_ROWS,
    Cells,
    read_grids,
    table_errors,
    with_table_errors,
)

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".json", ".xlsx")
LIST_SUFFIXES = (".txt", ".tab", ".lst")  # text files that may hold a table

# The headings that each column goes by, best first. Case, spaces and punctuation do not count.
_HEADINGS = {
    "file": "file filename filepath imagepath imagefile imagefilename imgpath path image img imagename picture photo",
    "url": "imageurl imgurl photourl url link",
    "keyword": "keyword keywords",
    "query": "query searchquery searchterm searchtags",
    "rank": "rank position",
    "caption": "caption captions text title description alt alttext tags",
    "sense": "sense label class category labels",
    "creator": "creator author photographer artist owner uploader",
    "licence": "licence license",
    "licence_url": "licenceurl licenseurl",
    "page": "page pageurl landingurl foreignlandingurl",
}

# Where the text of a nested value is: in Hugging Face's image column, or in a service's record of a person or a tag.
_TEXT_KEYS = ("path", "realname", "username", "name", "_content")
_PATH_LIKE = re.compile(r"\S*(?:[\d/\\]|\.\w)\S*")  # one word with a digit, a slash or a suffix
_NO_HEADER = -1  # as the index of a header row

NumberedRow = tuple[int, Cells]  # a row, with its number in the file
ColumnIndices = dict[str, list[int]]  # the indices of the cells that fill each standard column


@dataclass(frozen=True)
class Table:
    """A table whose header has been found. Its body is parsed on demand, and can be read once."""

    path: Path
    sheet: int
    header: list[str]  # as it is written, with a name such as "column 2" for an empty heading
    columns: ColumnIndices
    body: Iterator[NumberedRow]

    @property
    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Yield each row's number, and its text under the standard column names."""
        for number, cells in self.body:
            yield number, self.standard(cells)

    def standard(self, cells: Cells) -> dict[str, str]:
        """Return a row's text under the standard column names. A column that the table lacks is empty."""
        return _standard_row(cells, self.columns)


class NoHeader(VisdisError):
    """The file has none of the columns asked for."""


class _HeaderCandidate(NamedTuple):
    score: int  # the highest wins
    sheet: int
    row_index: int  # in the sheet's preview, or _NO_HEADER
    columns: ColumnIndices


def read_table(path: Path, needs: Collection[str], names_file: Callable[[str], object] | None = None) -> Table:
    """Open a table whose header has one of the standard columns in `needs`.

    If no row is such a header and `names_file` is given, the column whose cells it accepts becomes the file column.
    """
    first_number = 0 if path.suffix.lower() in KEYED_SUFFIXES else 1
    previews = []
    remainders = []
    for grid in read_grids(path, count_headings):
        rows = enumerate(grid, start=first_number)
        previews.append(list(islice(rows, PREVIEW_ROWS)))
        remainders.append(rows)

    candidates = list(_headers_by_heading(previews, needs))
    if names_file and not candidates:
        candidates = list(_headers_by_content(previews, names_file))
    if not candidates:
        message = f"{path} has no header row with one of these columns: {', '.join(needs)}"
        if names_file:
            message += ", and no column names the pictures in or below its folder"
        raise NoHeader(f"{message}. Add or rename one.")
    best = max(candidates, key=lambda candidate: candidate.score)

    preview = previews[best.sheet]
    header = _header_names(preview, best.row_index)
    below_header = chain(preview[best.row_index + 1 :], remainders[best.sheet])
    body = _data_rows(below_header, header, best.columns)
    return Table(path, best.sheet, header, best.columns, with_table_errors(path, body))


def _headers_by_heading(previews: list[list[NumberedRow]], needs: Collection[str]) -> Iterator[_HeaderCandidate]:
    """Yield each row that has a needed heading, scored by its headings, as a title ("Photo") may be one by chance."""
    for sheet, preview in enumerate(previews):
        for row_index, (_, cells) in enumerate(preview):
            columns = _find_columns(cells)
            if columns.keys().isdisjoint(needs):
                continue
            names_a_picture = any(PICTURE_NAME.fullmatch(str(cell)) for cell in cells)
            if not names_a_picture:
                yield _HeaderCandidate(len(columns), sheet, row_index, columns)


def _headers_by_content(
    previews: list[list[NumberedRow]], names_file: Callable[[str], object]
) -> Iterator[_HeaderCandidate]:
    """Yield a candidate for each column whose cells name files, scored by how many files it names."""
    for sheet, preview in enumerate(previews):
        for file_column, first_rows in _files_by_column(preview, names_file).items():
            first_file_row = min(first_rows.values())
            row_index = _last_heading_row(preview[:first_file_row], file_column)
            score = len(first_rows)
            columns = {}
            if row_index != _NO_HEADER:
                # A column with a heading is preferred, as row numbers have none, and name 1.jpg and 2.jpg by chance.
                score *= 2
                _, headings = preview[row_index]
                columns = {name: found for name, found in _find_columns(headings).items() if file_column not in found}
            yield _HeaderCandidate(score, sheet, row_index, columns | {"file": [file_column]})


def _files_by_column(preview: list[NumberedRow], names_file: Callable[[str], object]) -> dict[int, dict[str, int]]:
    """Return the file names in each column, each with the index of the first row that has it."""
    files: dict[int, dict[str, int]] = defaultdict(dict)
    for row_index, (_, cells) in enumerate(preview):
        for column, text in enumerate(map(cell_text, cells)):
            if text and names_file(text):
                files[column].setdefault(text, row_index)
    return files


def _last_heading_row(rows: list[NumberedRow], column: int) -> int:
    """Return the index of the last row whose cell in this column reads as a heading, or _NO_HEADER."""
    last = _NO_HEADER
    for row_index, (_, cells) in enumerate(rows):
        text = cell_text(cells[column : column + 1])
        if text and not could_name_file(text):
            last = row_index
    return last


def _header_names(preview: list[NumberedRow], row_index: int) -> list[str]:
    """Return a name for every column, including those that the header row leaves empty or does not reach."""
    written: dict[int, str] = {}
    if row_index != _NO_HEADER:
        _, headings = preview[row_index]
        written = dict(enumerate(map(cell_text, headings)))
        preview = preview[row_index:]
    width = max(len(cells) for _, cells in preview)
    return [written.get(index) or f"column {index + 1}" for index in range(width)]


def could_name_file(text: str) -> bool:
    """Return whether the text may be a file's name, and so is not a heading, a note or a total."""
    return bool(PICTURE_NAME.fullmatch(text) or _PATH_LIKE.fullmatch(text))


def _data_rows(rows: Iterable[NumberedRow], header: list[str], columns: ColumnIndices) -> Iterator[NumberedRow]:
    """Yield the rows that are not empty and do not repeat the header."""
    headings = {indices[0]: _normalise_heading(header[indices[0]]) for indices in columns.values()}
    for number, cells in rows:
        if not any(map(cell_text, cells)):
            continue
        repeats_header = all(
            _normalise_heading(cells[index]) == heading for index, heading in headings.items() if index < len(cells)
        )
        if not repeats_header:
            yield number, cells


def standard_row(record: Mapping[Any, Any]) -> dict[str, str]:
    """Return one record, such as a picture's JSON file, as text under the standard column names."""
    return _standard_row(list(record.values()), column_indices(tuple(record)))


def _standard_row(cells: Cells, columns: ColumnIndices) -> dict[str, str]:
    row = dict.fromkeys(_HEADINGS, "")
    for column, indices in columns.items():
        row[column] = cell_text([cells[index] for index in indices if index < len(cells)])
    return row


@lru_cache(maxsize=256)
def column_indices(header: tuple[Any, ...]) -> ColumnIndices:
    """Return the indices of each standard column in a header. The result is cached, so it must not be changed."""
    return _find_columns(header)


def count_headings(cells: Cells) -> int:
    """Return how many standard columns a row would name if it were the header."""
    return len(_find_columns(cells))


def read_rows(path: Path) -> list[list[str]]:
    """Return the text of the filled cells of each row that has any, with no header assumed."""
    rows = []
    grid = next(read_grids(path, count_headings))
    with table_errors(path):
        for cells in grid:
            texts = list(filter(None, map(cell_text, cells)))
            if texts:
                rows.append(texts)
    return rows


def _normalise_heading(cell: Any) -> str:
    if not isinstance(cell, str):
        return ""
    return re.sub(r"[\W_]", "", cell.lower())


def _find_columns(header: Cells) -> ColumnIndices:
    """Return the indices of each standard column. Captions may fill several ("title", "caption 2"), and others one."""
    names = list(map(_normalise_heading, header))
    names_without_numbers = [name.rstrip("0123456789") for name in names]
    columns = {}
    for column, headings in _HEADINGS.items():
        if column == "caption":
            indices = _indices_of(headings.split(), names_without_numbers)
        else:
            indices = _indices_of(headings.split(), names)[:1]
        if indices:
            columns[column] = indices
    return columns


def _indices_of(headings: list[str], names: list[str]) -> list[int]:
    """Return where each of the headings occurs among the names, in the order of the headings."""
    indices = []
    for heading in headings:
        indices += [index for index, name in enumerate(names) if name == heading]
    return indices


def cell_text(cell: Any) -> str:
    """Return a cell of any type as text. A list gives one line for each item, and a missing value gives no text."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, list | tuple):
        return "\n".join(filter(None, map(cell_text, cell)))
    if isinstance(cell, dict):
        for key in _TEXT_KEYS:
            if cell.get(key):
                return cell_text(cell[key])
        return ""
    if cell is None or isinstance(cell, bytes):
        return ""
    if cell != cell:  # NaN or NaT
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)
