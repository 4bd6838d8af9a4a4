"""Rewrites a table without some rows and with some cells changed. All else stays as it was written.

pandas and the csv module would change a file's quoting, spacing and line ends, so text tables are edited line by line.
"""

import csv
import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from visdis.sources.files.grids import class_names, read_text_and_encoding, separator_of
from visdis.sources.files.tables import Table, count_headings

NewCells = Mapping[str, str]  # by heading
Changes = Mapping[int, NewCells | None]  # by a row's number, from 1. None drops the row
SIDECAR_ROW = 0  # the number of the only row of a file that lies beside one picture


def rewritten(path: Path, table: Table | None, changes: Changes) -> bytes:
    """Return a file's bytes with the changes made. `table` is None for a shard and for a sidecar file."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return _parquet(path, changes)
    if table and suffix == ".xlsx":
        return _workbook(table, changes)
    text, encoding = read_text_and_encoding(path)
    if suffix == ".json":
        text = _json(text, changes)
    elif suffix in (".jsonl", ".ndjson"):
        text = _json_lines(text, changes)
    elif table:
        text = _delimited(text, table, changes)
    else:  # a sidecar that holds nothing but the class
        new_cells = changes[SIDECAR_ROW] or {}
        text = "".join(new_cells.values())
    return text.encode(encoding, errors="replace")


def _delimited(text: str, table: Table, changes: Changes) -> str:
    separator = separator_of(text, count_headings)
    lines = list(io.StringIO(text, newline=""))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    kept = []
    first_line = 0
    for number, _ in enumerate(reader, start=1):
        row = "".join(lines[first_line : reader.line_num])  # a quoted cell may span lines
        first_line = reader.line_num
        new_cells = changes.get(number, {})
        if new_cells:
            kept.append(_delimited_row(row, separator, table, new_cells))
        elif new_cells is not None:
            kept.append(row)
    return "".join(kept)


def _delimited_row(row: str, separator: str, table: Table, new_cells: NewCells) -> str:
    body = row.rstrip("\r\n")
    line_end = row[len(body) :]
    escaped = re.escape(separator)
    cells = re.findall(rf'{escaped}( *(?:"(?:[^"]|"")*")?[^{escaped}]*)', separator + body)  # with their quotes
    for column, heading in enumerate(table.header):
        if heading in new_cells:
            cells += [""] * (column + 1 - len(cells))
            cells[column] = _delimited_cell(cells[column], new_cells[heading], separator)
    return separator.join(cells) + line_end


def _delimited_cell(old: str, text: str, separator: str) -> str:
    """Return a cell's new text, spaced and quoted as the old one was."""
    indent = old[: len(old) - len(old.lstrip())]
    needs_quotes = re.search(f'["\n{re.escape(separator)}]', text)
    if needs_quotes or old.lstrip().startswith('"'):
        text = '"' + text.replace('"', '""') + '"'
    return indent + text


def _typed(old: Any, text: str) -> Any:
    """Return a new value in the type of the old one."""
    if isinstance(old, list):
        return [_typed(old[0] if old else "", text)]
    if isinstance(old, dict):
        key = "path" if "path" in old else "name"
        return old | {key: text}
    if isinstance(old, bool):
        return text.lower() in ("true", "1")
    if isinstance(old, int | float) and re.fullmatch(r"-?\d+(\.\d+)?", text):
        return type(old)(float(text))
    return text


def _changed_record(record: Any, new_cells: NewCells) -> Any:
    if not isinstance(record, dict):  # a list of names alone
        return new_cells.get("name", record)
    return record | {name: _typed(record[name], text) for name, text in new_cells.items() if name in record}


def _changed_records(records: list[Any], changes: Changes) -> list[Any]:
    kept = []
    for number, record in enumerate(records, start=1):
        new_cells = changes.get(number, {})
        if new_cells is not None:
            kept.append(_changed_record(record, new_cells))
    return kept


def _json(text: str, changes: Changes) -> str:
    document = _changed_document(json.loads(text), changes)
    first_indent = re.search(r"\n([ \t]+)", text)
    indent = first_indent[1] if first_indent else None
    line_end = "\n" if text.endswith("\n") else ""
    return json.dumps(document, indent=indent, ensure_ascii=text.isascii()) + line_end


def _changed_document(document: Any, changes: Changes) -> Any:
    if SIDECAR_ROW in changes:
        return _changed_record(document, changes[SIDECAR_ROW] or {})
    if isinstance(document, list):
        return _changed_records(document, changes)
    if isinstance(document.get("images"), list):
        return _changed_coco(document, changes)
    records = [{"name": name, "value": value} for name, value in document.items()]
    return {record["name"]: record["value"] for record in _changed_records(records, changes)}


def _changed_coco(document: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """Return COCO's JSON, in which each annotation follows its picture."""
    category_ids = {category["name"]: category["id"] for category in document.get("categories") or ()}
    changes_by_image = {}
    for number, image in enumerate(document["images"], start=1):
        changes_by_image[str(image["id"])] = changes.get(number, {})
    annotations = []
    for annotation in document["annotations"]:
        new_cells = changes_by_image.get(str(annotation.get("image_id")), {})
        if new_cells is None:
            continue
        if new_cells.get("label") in category_ids:
            annotation["category_id"] = category_ids[new_cells["label"]]
        annotations.append(annotation)
    return document | {"images": _changed_records(document["images"], changes), "annotations": annotations}


def _json_lines(text: str, changes: Changes) -> str:
    lines = [line for line in io.StringIO(text, newline="") if line.strip()]
    kept = []
    for number, line in enumerate(lines, start=1):
        new_cells = changes.get(number, {})
        if new_cells:
            record = _changed_record(json.loads(line), new_cells)
            line_end = line[len(line.rstrip()) :]
            kept.append(json.dumps(record, ensure_ascii=line.isascii()) + line_end)
        elif new_cells is not None:
            kept.append(line)
    return "".join(kept)


def _parquet(path: Path, changes: Changes) -> bytes:
    import pyarrow as pa
    from pyarrow.parquet import read_table, write_table

    table = read_table(path, partitioning=None)
    classes = class_names(table.schema)
    for column, field in enumerate(table.schema):
        new_texts = {}
        for number, new_cells in changes.items():
            if new_cells and field.name in new_cells:
                new_texts[number - 1] = new_cells[field.name]
        if not new_texts:
            continue
        cells = table.column(column).to_pylist()
        for row, text in new_texts.items():
            cells[row] = classes[field.name].index(text) if field.name in classes else _typed(cells[row], text)
        table = table.set_column(column, field, pa.array(cells, field.type))
    is_kept = [changes.get(row + 1, {}) is not None for row in range(len(table))]
    buffer = io.BytesIO()
    write_table(table.filter(is_kept), buffer)
    return buffer.getvalue()


def _workbook(table: Table, changes: Changes) -> bytes:
    from openpyxl import load_workbook

    book = load_workbook(io.BytesIO(table.path.read_bytes()), data_only=True)
    sheet = book.worksheets[table.sheet]
    for number in sorted(changes, reverse=True):  # from the bottom, so that the rows above keep their numbers
        new_cells = changes[number]
        if new_cells is None:
            sheet.delete_rows(number)
            continue
        for heading in new_cells.keys() & set(table.header):
            cell = sheet.cell(number, table.header.index(heading) + 1)
            cell.value = _typed(cell.value, new_cells[heading])
            if isinstance(cell.value, str):
                cell.data_type = "s"  # never a formula
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
