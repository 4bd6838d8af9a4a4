"""A table less some rows, and with some cells changed. All else stays as it was written."""

import csv
import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from visdis.sources.files.grids import class_names, read_text_and_encoding, separator_of
from visdis.sources.files.tables import Table, count_headings

Changes = Mapping[int, Mapping[str, str] | None]  # by a row's number, its new cells by heading, or None to drop it


def rewritten(path: Path, table: Table | None, changes: Changes) -> bytes:
    """`table` is None for a shard, and for the file beside one picture, whose only row has the number 0."""
    if (suffix := path.suffix.lower()) == ".parquet":
        return _parquet(path, changes)
    if table and suffix == ".xlsx":
        return _workbook(table, changes)
    text, encoding = read_text_and_encoding(path)
    if suffix == ".json":
        indent = re.search(r"\n([ \t]+)", text)
        document = _json(json.loads(text), changes)
        text = json.dumps(document, indent=indent and indent[1], ensure_ascii=text.isascii()) + "\n" * text.endswith(
            "\n"
        )
    elif suffix in (".jsonl", ".ndjson"):
        text = _json_lines(text, changes)
    else:
        text = _delimited(text, table, changes) if table else "".join((changes[0] or {}).values())
    return text.encode(encoding, errors="replace")


def _delimited(text: str, table: Table, changes: Changes) -> str:
    separator, lines = separator_of(text, count_headings), list(io.StringIO(text, newline=""))
    rows, start, kept = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0, []
    mark = re.escape(separator)
    for number, _ in enumerate(rows, start=1):
        line, start = "".join(lines[start : rows.line_num]), rows.line_num
        if change := changes.get(number):
            body = line.rstrip("\r\n")
            cells = re.findall(rf'{mark}( *(?:"(?:[^"]|"")*")?[^{mark}]*)', separator + body)
            for at, name in enumerate(table.header):
                if name in change:
                    cells += [""] * (at + 1 - len(cells))
                    cells[at] = _cell(cells[at], change[name], separator)
            line = separator.join(cells) + line[len(body) :]
        kept += [line] * (changes.get(number, {}) is not None)
    return "".join(kept)


def _cell(old: str, text: str, separator: str) -> str:
    """Spaced and quoted as the old one was."""
    if old.lstrip().startswith('"') or re.search(f'["\n{re.escape(separator)}]', text):
        text = '"' + text.replace('"', '""') + '"'
    return old[: len(old) - len(old.lstrip())] + text


def _typed(old: Any, text: str) -> Any:
    if isinstance(old, list):
        return [_typed(next(iter(old), ""), text)]
    if isinstance(old, dict):
        return old | {"path" if "path" in old else "name": text}
    if isinstance(old, bool):
        return text.lower() in ("true", "1")
    return type(old)(float(text)) if isinstance(old, int | float) and re.fullmatch(r"-?\d+(\.\d+)?", text) else text


def _changed(record: Any, change: Mapping[str, str] | None) -> Any:
    if not isinstance(record, dict):
        return (change or {}).get("name", record)
    return record | {name: _typed(record[name], text) for name, text in (change or {}).items() if name in record}


def _less(records: list[Any], changes: Changes) -> list[Any]:
    return [_changed(r, changes.get(n)) for n, r in enumerate(records, start=1) if changes.get(n, {}) is not None]


def _json(document: Any, changes: Changes) -> Any:
    if 0 in changes:
        return _changed(document, changes[0])
    if isinstance(document, list):
        return _less(document, changes)
    if not isinstance(document.get("images"), list):
        return {r["name"]: r["value"] for r in _less([{"name": k, "value": v} for k, v in document.items()], changes)}
    # COCO's
    numbers = {category["name"]: category["id"] for category in document.get("categories") or ()}
    by_id = {str(image["id"]): changes.get(n, {}) for n, image in enumerate(document["images"], start=1)}
    annotations = [
        each | ({"category_id": numbers[change["label"]]} if change.get("label") in numbers else {})
        for each in document["annotations"]
        if (change := by_id.get(str(each.get("image_id")), {})) is not None
    ]
    return document | {"images": _less(document["images"], changes), "annotations": annotations}


def _json_lines(text: str, changes: Changes) -> str:
    lines = enumerate((line for line in io.StringIO(text, newline="") if line.strip()), start=1)
    return "".join(
        json.dumps(_changed(json.loads(line), change), ensure_ascii=line.isascii()) + line[len(line.rstrip()) :]
        if change
        else line
        for number, line in lines
        if (change := changes.get(number, {})) is not None
    )


def _parquet(path: Path, changes: Changes) -> bytes:
    import pyarrow as pa
    from pyarrow.parquet import read_table, write_table

    table, buffer = read_table(path, partitioning=None), io.BytesIO()
    classes = class_names(table.schema)
    for at, field in enumerate(table.schema):
        if new := {
            number - 1: change[field.name] for number, change in changes.items() if change and field.name in change
        }:
            cells = table.column(at).to_pylist()
            for row, text in new.items():
                cells[row] = classes[field.name].index(text) if field.name in classes else _typed(cells[row], text)
            table = table.set_column(at, field, pa.array(cells, field.type))
    write_table(table.filter([changes.get(row + 1, {}) is not None for row in range(len(table))]), buffer)
    return buffer.getvalue()


def _workbook(table: Table, changes: Changes) -> bytes:
    from openpyxl import load_workbook

    book, buffer = load_workbook(io.BytesIO(table.path.read_bytes()), data_only=True), io.BytesIO()
    sheet = book.worksheets[table.sheet]
    for number, change in sorted(changes.items(), key=lambda each: -each[0]):
        if change is None:
            sheet.delete_rows(number)
        for name in change.keys() & set(table.header) if change else ():
            cell = sheet.cell(number, table.header.index(name) + 1)
            cell.value = _typed(cell.value, (change or {})[name])
            cell.data_type = "s" if isinstance(cell.value, str) else cell.data_type  # never a formula
    book.save(buffer)
    return buffer.getvalue()
