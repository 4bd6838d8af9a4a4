"""Reads CSV, Excel, JSON and Parquet files as grids: rows of cells, with no header assumed.

The audit rewrites a table by row number, so a grid must keep every row and cell as it was saved. pandas does that for
JSON. CSV and Excel are read with `csv` and openpyxl, because pandas and DuckDB refuse or change some such files, as
`python -m benchmarks.table_readers` shows. Parquet is read with pyarrow, in batches and without its pictures.
"""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from visdis.errors import VisdisError, needs_extra
from visdis.sources.files.coco import coco_records
from visdis.sources.files.encoding import decode

MAX_TABLE_BYTES = 1_000_000_000
PREVIEW_ROWS = 50  # the rows that are searched for a header, as a title and notes may come first
KEYED_SUFFIXES = (".parquet", ".jsonl", ".ndjson", ".json")  # formats whose header is not a row of the file

_PICTURE_SUFFIX = r"\.(?:jpe?g|jfif|png|webp|gif|bmp|tiff?|avif|hei[cf])"
PICTURE_NAME = re.compile(rf"https?://\S+|.+{_PICTURE_SUFFIX}", re.IGNORECASE)
_URL = re.compile(rf'https?://[^\s"]*?(?:{_PICTURE_SUFFIX}(?=[,;|])|(?=[\s"])|$)', re.IGNORECASE)
_URL_PLACEHOLDER = "a.jpg"
_NAME_AND_SPACE = re.compile(rf"\S+{_PICTURE_SUFFIX} ", re.IGNORECASE)
_ROW_IN_CELL = re.compile(rf"\n.*{_PICTURE_SUFFIX}(?:[,;\t|]|$)", re.IGNORECASE | re.MULTILINE)
_END_MARKER = "\uffff"  # added as a last line. If it ends up inside a cell, a quote was left open
_PARQUET_BATCH_ROWS = 1024

Cells = Sequence[Any]
Grid = Iterator[Cells]
HeadingCounter = Callable[[Cells], int]  # counts the known column headings in a row


def read_grids(path: Path, count_headings: HeadingCounter) -> Iterator[Grid]:
    """Yield the grids of a file: one for each sheet of a workbook, and otherwise one."""
    _check_size(path)
    with table_errors(path):
        match path.suffix.lower():
            case ".xlsx":
                grids = _read_workbook(path)
            case ".parquet":
                grids = [_read_parquet(path)]
            case ".json":
                grids = [_read_json(path)]
            case ".jsonl" | ".ndjson":
                grids = [_read_json_lines(path)]
            case _:
                grids = [_read_delimited(path, count_headings)]
    for grid in grids:
        yield with_table_errors(path, grid)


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


@contextmanager
def table_errors(path: Path) -> Iterator[None]:
    """Turn whatever a parser raises on a damaged file into a message for the user."""
    try:
        yield
    except VisdisError:
        raise
    except ImportError as error:
        raise VisdisError(f"{path} {needs_extra('xlsx')}. Or save it as CSV.") from error
    except Exception as error:
        raise VisdisError(f"Cannot read {path} as a table ({error}). Fix it or save it again.") from error


def with_table_errors(path: Path, rows: Iterator[Any]) -> Iterator[Any]:
    """Yield rows that are parsed on demand, under `table_errors`."""
    with table_errors(path):
        yield from rows


def _check_size(path: Path, unpacked_size: int | None = None) -> None:
    if not path.is_file():
        raise VisdisError(f"There is no file {path}.")
    size = unpacked_size or path.stat().st_size
    if size > MAX_TABLE_BYTES:
        raise VisdisError(f"{path} holds over {MAX_TABLE_BYTES // 10**6} MB. Split it, or leave rows out.")


def separator_of(text: str, count_headings: HeadingCounter) -> str:
    """Return the separator that reveals the most known headings, or else that splits the most lines."""
    lines = []
    for line in islice(io.StringIO(text, newline=None), PREVIEW_ROWS):
        if line.strip():
            # A URL may hold commas that separate nothing.
            lines.append(_URL.sub(_URL_PLACEHOLDER, line).strip(" \n"))

    def score(separator: str) -> tuple[int, int]:
        rows = [line.split(separator) for line in lines if separator in line]
        headings = max(map(count_headings, rows), default=0)
        splits_most_lines = 2 * len(rows) > len(lines)
        if headings or splits_most_lines:
            return headings, len(rows)
        return 0, 0

    best = max(",;\t|", key=score)
    if score(best) != (0, 0):
        return best
    if all(map(_NAME_AND_SPACE.match, lines)):  # Caffe's lists
        return " "
    if _URL_PLACEHOLDER in lines:  # a list of URLs, which must not be split at their commas
        return "\t"
    return ","


def _read_delimited(path: Path, count_headings: HeadingCounter) -> Grid:
    """Yield the rows of a CSV file. An open quote is an error, though `csv` lets it swallow the rows after it."""
    text = read_text(path)
    separator = separator_of(text, count_headings)
    lines = chain(io.StringIO(text, newline=None), [_END_MARKER])
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for number, cells in enumerate(rows, start=1):
        if cells == [_END_MARKER]:
            return
        for cell in cells:
            holds_another_row = separator in cell and _ROW_IN_CELL.search(cell)
            if holds_another_row or cell.endswith(_END_MARKER):
                raise VisdisError(f"Row {number} of {path} opens a quote that it does not close. Close or remove it.")
        yield cells


def class_names(schema: Any) -> dict[str, list[str]]:
    """Return the class names that the numbers in each Parquet column stand for, as Hugging Face records them."""
    metadata = schema.metadata or {}
    recorded = json.loads(metadata.get(b"huggingface", b"{}"))
    features = recorded.get("info", {}).get("features", {})
    return {column: feature["names"] for column, feature in features.items() if "names" in feature}


def _read_parquet(path: Path) -> Grid:
    from pyarrow.parquet import ParquetFile

    return parquet_grid(ParquetFile(path))


def parquet_grid(file: Any) -> Grid:
    """Yield the header and the rows of an open Parquet file, with class names in place of class numbers."""
    leaves = [leaf.path for leaf in file.schema if not _holds_bulk_data(leaf)]
    header = []
    for name in file.schema_arrow.names:
        if any(leaf == name or leaf.startswith(f"{name}.") for leaf in leaves):
            header.append(name)
    classes = {column: dict(enumerate(names)) for column, names in class_names(file.schema_arrow).items()}
    yield header
    for batch in file.iter_batches(_PARQUET_BATCH_ROWS, columns=leaves):
        for record in batch.to_pylist():
            for column in classes.keys() & record.keys():
                record[column] = classes[column].get(record[column])
            yield [record[name] for name in header]


def _holds_bulk_data(leaf: Any) -> bool:
    """Return whether a Parquet column holds raw bytes or lists of numbers, which are pictures and embeddings."""
    if leaf.physical_type == "BYTE_ARRAY":
        return bool(leaf.logical_type.type == "NONE")
    return bool(leaf.max_repetition_level)


def _read_workbook(path: Path) -> list[Grid]:
    from openpyxl import load_workbook

    with ZipFile(path) as archive:
        unpacked_size = sum(member.file_size for member in archive.infolist())
    _check_size(path, unpacked_size)
    workbook = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    grids = []
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # some programs state them wrongly
        grids.append(sheet.iter_rows(values_only=True))
    return grids


def _read_json(path: Path) -> Grid:
    """Return the grid of a list of records, a mapping from names to labels, or a COCO document."""
    document = json.loads(read_text(path))
    if isinstance(document, list):
        return _records_as_grid(document)
    if isinstance(document, dict) and all(isinstance(label, str | int) for label in document.values()):
        return chain([("name", "value")], document.items())
    return _records_as_grid(coco_records(document, path))


def _read_json_lines(path: Path) -> Grid:
    records = []
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), start=1):
        if not line.strip():
            continue
        try:
            records.append(json.loads(line))
        except json.JSONDecodeError as error:
            raise VisdisError(f"Line {number} of {path} is not JSON ({error.msg}). Put one object a line.") from None
    return _records_as_grid(records)


def _records_as_grid(values: list[Any]) -> Grid:
    """Return a header of all the records' keys, and then their rows. A value that is no record is a name."""
    import pandas as pd

    records = [value if isinstance(value, dict) else {"name": value} for value in values]
    frame = pd.DataFrame(records, dtype=object)
    return chain([list(frame.columns)], frame.to_numpy(na_value=None).tolist())
