"""Tables in the formats people keep them in, read as rows of text under standard column names."""

import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from visdis.errors import VisdisError, needs_extra
from visdis.sources.files.coco import coco_records

MAX_TABLE_BYTES = 1_000_000_000
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".json", ".xlsx")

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
_HEADER_WITHIN = 50  # rows, as a title and notes may come first
_SEPARATORS = ",;\t|"
_KEYED = (".parquet", ".jsonl", ".ndjson", ".json")  # their header is no row of the file
_ROW_IN_CELL = re.compile(r"\n.*\.(?:jpe?g|png|webp|gif)(?:[,;\t|]|$)", re.IGNORECASE | re.MULTILINE)

Cells = Sequence[Any]


@dataclass(frozen=True)
class Table:
    columns: frozenset[str]  # the standard names found
    rows: Iterator[tuple[int, dict[str, str]]]  # each with its number in the file; absent columns are empty


class NoHeader(VisdisError):
    """The file has none of the columns asked for."""


def read_table(path: Path, needs: Collection[str]) -> Table:
    """Finds the header, which names one of the columns in `needs`. The rows are parsed as they are asked for."""
    best: tuple[dict[str, list[int]], Iterator[tuple[int, Cells]]] | None = None
    for sheet in _explained(path, _sheets(path)):
        rows = enumerate(_explained(path, sheet), start=0 if path.suffix.lower() in _KEYED else 1)
        top = list(islice(rows, _HEADER_WITHIN))
        for at, (_, cells) in enumerate(top):
            places = _places(cells)
            # A title may be a heading by chance ("Photo"), so the row with the most headings wins.
            if places.keys() & needs and (best is None or len(places) > len(best[0])):
                best = places, chain(top[at + 1 :], rows)
    if best is None:
        names = ", ".join(needs)
        raise NoHeader(f"{path} has no header row with one of these columns: {names}. Add one, or rename the column.")
    return Table(frozenset(best[0]), _explained(path, _records(*best)))


def standard_row(record: Mapping[Any, Any]) -> dict[str, str]:
    """One record, such as a picture's JSON file, under the standard column names."""
    cells = list(record.values())
    return dict.fromkeys(_HEADINGS, "") | {
        column: _text([cells[at] for at in found]) for column, found in column_places(tuple(record)).items()
    }


@lru_cache(maxsize=256)
def column_places(header: tuple[Any, ...]) -> dict[str, list[int]]:
    return _places(header)


def read_text(path: Path) -> str:
    """A text file in Unicode, or wholly in Windows-1252."""
    _check_size(path)
    try:
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise VisdisError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        if data.decode(errors="ignore").isascii():  # so it has no UTF-8 accent to garble
            return data.decode("windows-1252", errors="replace")
        line = len(error.object[: error.start + 1].splitlines())
        raise VisdisError(f"Line {line} of {path} has a byte that is not UTF-8. Retype it, or save as UTF-8.") from None


def read_rows(path: Path) -> list[list[str]]:
    """The filled cells of each row that has any, with no header assumed."""
    rows = _explained(path, ([text for cell in row if (text := _text(cell))] for row in next(_sheets(path))))
    return list(filter(None, rows))


def _column_name(cell: Any) -> str:
    return re.sub(r"[\W_]", "", cell.lower()) if isinstance(cell, str) else ""


def _places(header: Cells) -> dict[str, list[int]]:
    """Where each standard column is. Captions may fill several ("title", "caption 2"); the others take the best."""
    names = [_column_name(cell) for cell in header]
    places = {}
    for column, headings in _HEADINGS.items():
        ours = [name.rstrip("0123456789") for name in names] if column == "caption" else names
        if found := [at for heading in headings.split() for at, name in enumerate(ours) if name == heading]:
            places[column] = found if column == "caption" else found[:1]
    return places


def _records(places: dict[str, list[int]], rows: Iterable[tuple[int, Cells]]) -> Iterator[tuple[int, dict[str, str]]]:
    for number, cells in rows:
        row = dict.fromkeys(_HEADINGS, "")
        for column, found in places.items():
            row[column] = _text([cells[at] for at in found if at < len(cells)])
        repeats_header = all(_column_name(row[c].partition("\n")[0]) in _HEADINGS[c].split() for c in places)
        if any(row.values()) and not repeats_header:
            yield number, row


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, list):
        return "\n".join(filter(None, map(_text, cell)))
    if isinstance(cell, dict):  # Hugging Face's image column, or a service's record of a person or a tag
        return _text(next(filter(None, map(cell.get, ("path", "realname", "username", "name", "_content"))), None))
    if cell is None or cell != cell or isinstance(cell, bytes):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _explained(path: Path, items: Iterator[Any]) -> Iterator[Any]:
    """Turns whatever a parser raises on a damaged file into a message."""
    try:
        yield from items
    except VisdisError:
        raise
    except ImportError as error:
        raise VisdisError(f"{path} {needs_extra('xlsx')}. Or save it as CSV.") from error
    except Exception as error:
        raise VisdisError(f"Cannot read {path} as a table ({error}). Mend it or save it again.") from error


def _check_size(path: Path, size: int | None = None) -> None:
    if not path.is_file():
        raise VisdisError(f"There is no file {path}.")
    if (size or path.stat().st_size) > MAX_TABLE_BYTES:
        raise VisdisError(f"{path} holds over {MAX_TABLE_BYTES // 10**6} MB. Split it, or leave rows out.")


def _sheets(path: Path) -> Iterator[Iterator[Cells]]:
    """Each grid that may be the table: a workbook may have several."""
    _check_size(path)
    readers: dict[str, Callable[[Path], Iterator[Iterator[Cells]]]] = {
        ".parquet": _parquet,
        ".xlsx": _workbook,
        ".json": _json,
        ".jsonl": _json_lines,
        ".ndjson": _json_lines,
    }
    yield from readers.get(path.suffix.lower(), _delimited)(path)


def _delimited(path: Path) -> Iterator[Iterator[Cells]]:
    lines = io.StringIO(read_text(path), newline=None)
    splits = [(line.split(mark), mark) for line in islice(lines, _HEADER_WITHIN) for mark in _SEPARATORS]
    headers = [(len(places), len(cells), mark) for cells, mark in splits if (places := _places(cells))]
    separator = max(headers, key=lambda header: header[:2])[2] if headers else ","
    lines.seek(0)
    yield _with_closed_quotes(path, csv.reader(lines, delimiter=separator, skipinitialspace=True), separator)


def _with_closed_quotes(path: Path, rows: Iterator[list[str]], separator: str) -> Iterator[Cells]:
    """An open quote swallows the rows after it, and the csv module says nothing."""
    for number, cells in enumerate(rows, start=1):
        if any(separator in cell and _ROW_IN_CELL.search(cell) for cell in cells):
            raise VisdisError(f"Row {number} of {path} opens a quote that it does not close. Close or remove it.")
        yield cells


def _parquet(path: Path) -> Iterator[Iterator[Cells]]:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(path)
    names = [name for name in file.schema_arrow.names if _places([name])]
    batches = file.iter_batches(batch_size=1024, columns=names)
    yield chain([names], (list(row.values()) for batch in batches for row in batch.to_pylist()))


def _workbook(path: Path) -> Iterator[Iterator[Cells]]:
    from openpyxl import load_workbook

    with ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
    for sheet in load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs state them wrongly
        yield sheet.iter_rows(values_only=True)


def _json(path: Path) -> Iterator[Iterator[Cells]]:
    document = json.loads(read_text(path))
    yield _grid(document if isinstance(document, list) else coco_records(document, path))


def _json_lines(path: Path) -> Iterator[Iterator[Cells]]:
    records = []
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), start=1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise VisdisError(f"Line {number} of {path} is not JSON ({error.msg}). Put one object a line.") from None
    yield _grid(records)


def _grid(records: list[Any]) -> Iterator[Cells]:
    named = [{_column_name(key): value for key, value in r.items()} for r in records if isinstance(r, dict)]
    names = [name for name in dict.fromkeys(name for record in named for name in record) if _places([name])]
    return chain([names], ([record.get(name) for name in names] for record in named))
