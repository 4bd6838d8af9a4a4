"""Carries what the user wrote in a manifest over to the export that replaces it."""

import csv
from collections import defaultdict
from pathlib import Path

from visdis.errors import VisdisError
from visdis.export.manifest import COLUMNS, SMALLER_COPY, STORED_COPY
from visdis.sources.files.grids import read_grids

_GONE = "no longer part of the export"

Notes = dict[tuple[str, str], dict[str, list[str]]]  # by keyword and file, and then by column


def carry_notes(earlier: Path, manifest: Path) -> None:
    """Add the earlier manifest's own columns and notes to the new one. A picture that is gone keeps a row for them."""
    try:
        columns, notes = _read_notes(earlier)
    except VisdisError:  # an edited manifest is also kept whole
        return
    if not (columns or notes):
        return
    with manifest.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    present = {(row["keyword"], row["file"]) for row in rows}
    for keyword, name in notes:
        if (keyword, name) not in present:
            rows.append({"keyword": keyword, "file": name, "kept": "false", "reason": _GONE})
    for row in rows:
        for column, texts in notes.get((row["keyword"], row["file"]), {}).items():
            row[column] = " | ".join(filter(None, [*texts, row.get(column)]))
    with manifest.open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        writer = csv.DictWriter(file, [*COLUMNS, *columns])
        writer.writeheader()
        writer.writerows(rows)


def _read_notes(manifest: Path) -> tuple[list[str], Notes]:
    """Return the columns that the user added, and what they wrote. A spreadsheet may have saved the file."""
    grid = next(read_grids(manifest, lambda cells: sum(cell in COLUMNS for cell in cells)))
    header = next(grid, ())
    if not {"keyword", "file"} <= set(header):
        return [], {}
    columns = dict.fromkeys(name for name in header if name and name not in COLUMNS)
    notes: Notes = defaultdict(lambda: defaultdict(list))
    for cells in grid:
        row = dict(zip(header, cells, strict=False))
        picture = row.get("keyword", ""), row.get("file", "")
        for number, text in enumerate(cells):
            column = (header[number] if number < len(header) else "") or f"column {number + 1}"
            if column == "note":
                text = " | ".join(
                    part for part in text.split(" | ") if not part.startswith((STORED_COPY, SMALLER_COPY))
                )
            elif column in COLUMNS:
                continue
            if text and text not in notes[picture][column]:
                notes[picture][column].append(text)
                if column != "note":
                    columns[column] = None
    return list(columns), notes
