"""The formats that people keep tables in, each read as rows of cells."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from visdis.errors import VisdisError, needs_extra
from visdis.sources.files.coco import coco_records
from visdis.sources.files.encoding import decode

MAX_TABLE_BYTES = 1_000_000_000
TOP = 50  # rows that tell how a table is laid out, as a title and notes may come first
KEYED = (".parquet", ".jsonl", ".ndjson", ".json")  # their header is no row of the file
_SUFFIX = r"\.(?:jpe?g|jfif|png|webp|gif|bmp|tiff?|avif|hei[cf])"
PICTURE_NAME = re.compile(rf"https?://\S+|.+{_SUFFIX}", re.IGNORECASE)
_URL = re.compile(rf'https?://[^\s"]*?(?:{_SUFFIX}(?=[,;|])|(?=[\s"])|$)', re.IGNORECASE)  # which may hold commas
_ROW_IN_CELL = re.compile(rf"\n.*{_SUFFIX}(?:[,;\t|]|$)", re.IGNORECASE | re.MULTILINE)
_END = "\uffff"  # a last line, which an open quote swallows

Cells = Sequence[Any]
Grid = Iterator[Cells]


def read_grids(path: Path, headings: Callable[[Cells], int]) -> Iterator[Grid]:
    """Each grid that may be the table: a workbook may have several. `headings` counts the known ones in a row."""
    _check_size(path)
    readers = {".parquet": _parquet, ".xlsx": _workbook, ".json": _json, ".jsonl": _json_lines, ".ndjson": _json_lines}
    reader = readers.get(path.suffix.lower())
    return (explained(path, grid) for grid in explained(path, reader(path) if reader else _delimited(path, headings)))


def read_text(path: Path) -> str:
    """Return the text of a file, in whichever encoding it was saved."""
    return read_text_and_encoding(path)[0]


def read_text_and_encoding(path: Path) -> tuple[str, str]:
    """Return the text of a file, and the encoding that writes it back as it was."""
    _check_size(path)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise VisdisError(f"Cannot read {path}: {error.strerror}.") from None
    return decode(data, path)


def explained(path: Path, items: Iterator[Any]) -> Iterator[Any]:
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


def separator_of(text: str, headings: Callable[[Cells], int]) -> str:
    """The mark that parts the most known headings, or else the most lines."""
    lines = [
        _URL.sub("a.jpg", line).strip(" \n") for line in islice(io.StringIO(text, newline=None), TOP) if line.strip()
    ]

    def fit(mark: str) -> tuple[int, int]:
        rows = [cells for line in lines if len(cells := line.split(mark)) > 1]
        known = max(map(headings, rows), default=0)
        return (known, len(rows)) if known or 2 * len(rows) > len(lines) else (0, 0)

    if any(fit(mark := max(",;\t|", key=fit))):
        return mark
    if all(re.match(rf"\S+{_SUFFIX} ", line, re.IGNORECASE) for line in lines):  # Caffe's lists
        return " "
    return "\t" if any(line == "a.jpg" for line in lines) else ","


def _delimited(path: Path, headings: Callable[[Cells], int]) -> Iterator[Grid]:
    separator = separator_of(text := read_text(path), headings)
    rows = csv.reader(chain(io.StringIO(text, newline=None), [_END]), delimiter=separator, skipinitialspace=True)
    yield _with_closed_quotes(path, rows, separator)


def _with_closed_quotes(path: Path, rows: Iterator[list[str]], separator: str) -> Grid:
    """An open quote swallows the rows after it, and the csv module says nothing."""
    for number, cells in enumerate(rows, start=1):
        if cells == [_END]:
            return
        if any(cell.endswith(_END) or (separator in cell and _ROW_IN_CELL.search(cell)) for cell in cells):
            raise VisdisError(f"Row {number} of {path} opens a quote that it does not close. Close or remove it.")
        yield cells


def class_names(schema: Any) -> dict[str, list[str]]:
    """What the numbers in a Parquet file's columns stand for, as Hugging Face records it."""
    features = json.loads((schema.metadata or {}).get(b"huggingface", b"{}")).get("info", {}).get("features", {})
    return {column: about["names"] for column, about in features.items() if "names" in about}


def _parquet(path: Path) -> Iterator[Grid]:
    from pyarrow.parquet import ParquetFile

    yield parquet_grid(ParquetFile(path))


def parquet_grid(file: Any) -> Grid:
    """Without bytes and lists of numbers, which are pictures and features."""
    classes = {column: dict(enumerate(names)) for column, names in class_names(file.schema_arrow).items()}
    leaves = [
        leaf.path
        for leaf in file.schema
        if (leaf.logical_type.type != "NONE" if leaf.physical_type == "BYTE_ARRAY" else not leaf.max_repetition_level)
    ]
    yield (
        names := [name for name in file.schema_arrow.names if any(f"{leaf}.".startswith(f"{name}.") for leaf in leaves)]
    )
    for batch in file.iter_batches(1024, columns=leaves):
        for row in batch.to_pylist():
            yield [classes[name].get(row[name]) if name in classes else row[name] for name in names]


def _workbook(path: Path) -> Iterator[Grid]:
    from openpyxl import load_workbook

    with ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
    for sheet in load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs state them wrongly
        yield sheet.iter_rows(values_only=True)


def _json(path: Path) -> Iterator[Grid]:
    document = json.loads(read_text(path))
    if isinstance(document, dict) and all(isinstance(label, str | int) for label in document.values()):
        yield chain([("name", "value")], document.items())
    else:
        yield _grid(document if isinstance(document, list) else coco_records(document, path))


def _json_lines(path: Path) -> Iterator[Grid]:
    records = []
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), start=1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise VisdisError(f"Line {number} of {path} is not JSON ({error.msg}). Put one object a line.") from None
    yield _grid(records)


def _grid(records: list[Any]) -> Grid:
    records = [record if isinstance(record, dict) else {"name": record} for record in records]
    keys = list(dict.fromkeys(key for record in records for key in record))
    return chain([keys], (list(map(record.get, keys)) for record in records))
