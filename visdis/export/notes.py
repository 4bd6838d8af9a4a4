"""Carries what the user wrote in a manifest over to the export that replaces it."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from visdis.errors import VisdisError
from visdis.export.manifest import COLUMNS, SMALLER_COPY, STORED_COPY
from visdis.sources.files.grids import read_grids

_REMOVED_REASON = "no longer part of the export"
_SEPARATOR = " | "  # between several notes in one cell

PictureKey = tuple[str, str]  # a keyword and a file
Notes = dict[PictureKey, dict[str, list[str]]]  # the user's texts for each picture, by column


def carry_notes(earlier: Path, manifest: Path) -> None:
    """Add the user's columns and notes from an earlier manifest to the new one.

    A picture that is no longer exported keeps a row for its notes.
    """
    try:
        user_columns, notes = _read_notes(earlier)
    except VisdisError:  # nothing is lost, because an edited manifest is also kept as a file
        return
    if not user_columns and not notes:
        return
    with manifest.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    _add_notes(rows, notes)
    with manifest.open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        writer = csv.DictWriter(file, [*COLUMNS, *user_columns])
        writer.writeheader()
        writer.writerows(rows)


def _add_notes(rows: list[dict[str, str]], notes: Notes) -> None:
    listed = {(row["keyword"], row["file"]) for row in rows}
    for keyword, file in notes:
        if (keyword, file) not in listed:
            rows.append({"keyword": keyword, "file": file, "kept": "false", "reason": _REMOVED_REASON})
    for row in rows:
        picture_notes = notes.get((row["keyword"], row["file"]), {})
        for column, texts in picture_notes.items():
            if row.get(column):
                texts = [*texts, row[column]]
            row[column] = _SEPARATOR.join(texts)


def _read_notes(manifest: Path) -> tuple[list[str], Notes]:
    """Return the columns that the user added, and what they wrote. A spreadsheet may have saved the file."""
    grid = next(read_grids(manifest, _count_known_columns))
    header = next(grid, ())
    if "keyword" not in header or "file" not in header:
        return [], {}
    column_names = list(header)
    notes: Notes = defaultdict(lambda: defaultdict(list))
    for cells in grid:
        row = dict(zip(header, cells, strict=False))
        picture = (row.get("keyword", ""), row.get("file", ""))
        for column, text in _user_cells(header, cells):
            if text not in notes[picture][column]:
                notes[picture][column].append(text)
            if column not in column_names:
                column_names.append(column)
    user_columns = [name for name in dict.fromkeys(column_names) if name and name not in COLUMNS]
    return user_columns, notes


def _count_known_columns(cells: Sequence[str]) -> int:
    return sum(cell in COLUMNS for cell in cells)


def _user_cells(header: Sequence[str], cells: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield the column and the text of each cell of a row that the user has written in."""
    for number, (heading, text) in enumerate(zip_longest(header, cells, fillvalue=""), start=1):
        if heading == "note":
            text = _without_export_notes(text)
        elif heading in COLUMNS:
            continue
        if text:
            yield heading or f"column {number}", text


def _without_export_notes(cell: str) -> str:
    parts = cell.split(_SEPARATOR)
    return _SEPARATOR.join(part for part in parts if not part.startswith((STORED_COPY, SMALLER_COPY)))
