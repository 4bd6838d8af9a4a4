"""Tables as rows of text under standard column names."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from visdis.errors import VisdisError
from visdis.sources.files.grids import KEYED, PICTURE_NAME, TOP, Cells, explained, read_grids

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".json", ".xlsx")
LIST_SUFFIXES = (".txt", ".tab", ".lst")  # which are tables at times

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

Numbered = tuple[int, Cells]  # a row, with its number in the file
Places = dict[str, list[int]]  # where each standard column is


@dataclass(frozen=True)
class Table:
    path: Path
    sheet: int
    header: list[str]  # as it is written, with "column 2" where it says nothing
    columns: Places
    body: Iterator[Numbered]  # parsed as it is asked for

    @property
    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        return ((number, self.standard(cells)) for number, cells in self.body)

    def standard(self, cells: Cells) -> dict[str, str]:
        """Absent columns are empty."""
        row = dict.fromkeys(_HEADINGS, "")
        for column, found in self.columns.items():
            row[column] = cell_text([cells[at] for at in found if at < len(cells)])
        return row


class NoHeader(VisdisError):
    """The file has none of the columns asked for."""


def read_table(path: Path, needs: Collection[str], names_file: Callable[[str], object] | None = None) -> Table:
    """By a header that names one of the columns in `needs`, or else by the column whose cells `names_file` accepts."""
    sheets = []
    for grid in read_grids(path, count_headings):
        rows = enumerate(grid, start=0 if path.suffix.lower() in KEYED else 1)
        sheets.append((list(islice(rows, TOP)), rows))
    # A title may be a heading by chance ("Photo"), so the row with the most headings wins.
    found = [
        (len(places), sheet, at, places)
        for sheet, (top, _) in enumerate(sheets)
        for at, (_, cells) in enumerate(top)
        if (places := _places(cells)).keys() & needs and not any(PICTURE_NAME.fullmatch(str(c)) for c in cells)
    ]
    if names_file and not found:
        found = [
            (n, sheet, at, places)
            for sheet, (top, _) in enumerate(sheets)
            for n, at, places in _by_cells(top, names_file)
        ]
    if not found:
        lack = ", and no column names the pictures in or below its folder" * bool(names_file)
        raise NoHeader(
            f"{path} has no header row with one of these columns: {', '.join(needs)}{lack}. Add or rename one."
        )
    _, sheet, at, places = max(found, key=lambda each: each[0])
    top, rest = sheets[sheet]
    given = dict(enumerate(map(cell_text, top[at][1] if at >= 0 else ())))
    width = max(len(cells) for _, cells in top[max(at, 0) :])
    header = [given.get(place) or f"column {place + 1}" for place in range(width)]
    return Table(path, sheet, header, places, explained(path, _filled(chain(top[at + 1 :], rest), header, places)))


def _by_cells(top: list[Numbered], names_file: Callable[[str], object]) -> Iterator[tuple[int, int, Places]]:
    """For each column that names files: how many, the place of its header or -1, and the columns."""
    named: dict[int, dict[str, int]] = defaultdict(dict)
    for at, (_, cells) in enumerate(top):
        for place, text in enumerate(map(cell_text, cells)):
            if text and names_file(text):
                named[place].setdefault(text, at)
    for place, files in named.items():
        above = [(at, cell_text(cells[place : place + 1])) for at, (_, cells) in enumerate(top[: min(files.values())])]
        at = max((at for at, text in above if text and not could_name_file(text)), default=-1)
        others = {
            column: found for column, found in _places(top[at][1] if at >= 0 else ()).items() if place not in found
        }
        # Row numbers, which have no heading, name 1.jpg and 2.jpg by chance.
        yield len(files) * (1 + (at >= 0)), at, others | {"file": [place]}


def could_name_file(text: str) -> bool:
    """As a heading, a note or a total could not."""
    return bool(PICTURE_NAME.fullmatch(text) or re.fullmatch(r"\S*(?:[\d/\\]|\.\w)\S*", text))


def _filled(rows: Iterable[Numbered], header: list[str], places: Places) -> Iterator[Numbered]:
    """Less the empty rows, and the header where it is repeated."""
    names = {found[0]: _column_name(header[found[0]]) for found in places.values()}
    for number, cells in rows:
        if any(map(cell_text, cells)) and not all(
            _column_name(cells[at]) == name for at, name in names.items() if at < len(cells)
        ):
            yield number, cells


def standard_row(record: Mapping[Any, Any]) -> dict[str, str]:
    """One record, such as a picture's JSON file, under the standard column names."""
    cells = list(record.values())
    return dict.fromkeys(_HEADINGS, "") | {
        column: cell_text([cells[at] for at in found]) for column, found in column_places(tuple(record)).items()
    }


@lru_cache(maxsize=256)
def column_places(header: tuple[Any, ...]) -> Places:
    return _places(header)


def count_headings(cells: Cells) -> int:
    return len(_places(cells))


def read_rows(path: Path) -> list[list[str]]:
    """The filled cells of each row that has any, with no header assumed."""
    rows = ([text for cell in row if (text := cell_text(cell))] for row in next(read_grids(path, count_headings)))
    return list(filter(None, explained(path, rows)))


def _column_name(cell: Any) -> str:
    return re.sub(r"[\W_]", "", cell.lower()) if isinstance(cell, str) else ""


def _places(header: Cells) -> Places:
    """Where each standard column is. Captions may fill several ("title", "caption 2"); the others take the best."""
    names = [_column_name(cell) for cell in header]
    places = {}
    for column, headings in _HEADINGS.items():
        ours = [name.rstrip("0123456789") for name in names] if column == "caption" else names
        if found := [at for heading in headings.split() for at, name in enumerate(ours) if name == heading]:
            places[column] = found if column == "caption" else found[:1]
    return places


def cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, list | tuple):
        return "\n".join(filter(None, map(cell_text, cell)))
    if isinstance(cell, dict):  # Hugging Face's image column, or a service's record of a person or a tag
        return cell_text(next(filter(None, map(cell.get, ("path", "realname", "username", "name", "_content"))), None))
    if cell is None or cell != cell or isinstance(cell, bytes):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
