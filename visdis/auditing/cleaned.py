"""Writes the cleaned copy of a labelled set, and the audit's report. The user's files are only read."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from visdis.auditing.findings import TITLES, Findings, Issue, Row
from visdis.auditing.forms import write_in_folders, write_in_own_form
from visdis.errors import VisdisError
from visdis.export.manifest import add_rows
from visdis.export.pages import inline_stored, render
from visdis.export.staging import check_destination, staged
from visdis.pipeline import Pipeline
from visdis.progress import while_waiting
from visdis.sources.locations import Locations
from visdis.store import Store

_COLUMNS = ("file", "label", "split", "issue", "suggested", "sense", "score", "reason", "path", "group")
_MAX_TILES_IN_REPORT = 96  # for each section
_TILES_PER_SENSE = 8
_TILE_SIDE = 160

Tile = tuple[str, str]  # a picture as a data URL, and its caption
Section = tuple[str, str, list[Tile]]  # a title, a note, and the pictures


def check_copy(source: str, out: Path, *, overwrite: bool) -> None:
    """Raise VisdisError unless a cleaned copy may be written to `out`."""
    folder = out.expanduser().resolve()
    if folder.is_relative_to(source) or Path(source).is_relative_to(folder):
        raise VisdisError(f"The cleaned copy must lie outside {source}, which is never changed. Name another folder.")
    check_destination(out, overwrite=overwrite)


def write_cleaned(pipeline: Pipeline, findings: Findings, out: Path, *, overwrite: bool = False) -> int:
    """Write the cleaned copy with its table and report, and return the number of pictures in it.

    A picture in the wrong class moves, and one with any other issue is left out.
    """
    check_copy(findings.source, out, overwrite=overwrite)
    with staged(out, overwrite=overwrite) as staging, while_waiting(pipeline.progress) as report:
        if findings.form:
            paths = write_in_own_form(findings.rows, findings.form, staging / "images", report)
        else:
            reader = Locations(pipeline.options.allow_private)
            paths = write_in_folders(findings.rows, reader, staging / "images", report)
        written = {row: path.relative_to(staging).as_posix() for row, path in paths.items()}
        add_rows(staging / "audit.csv", _COLUMNS, (_table_row(row, written.get(row)) for row in findings.rows))
        shown = list(sections(pipeline.store, findings, _MAX_TILES_IN_REPORT))
        page = render("audit.html", name=PurePath(findings.source).name, audit=findings, sections=shown)
        (staging / "report.html").write_text(page, encoding="utf-8")
    return sum(row.cleaned_label is not None for row in findings.rows)


def _table_row(row: Row, path: str | None) -> list[str | float | None]:
    cells = row.as_json() | {"sense": row.sense, "path": path}
    return [cells[column] for column in _COLUMNS]


def sections(store: Store, findings: Findings, max_tiles: int) -> Iterator[Section]:
    """Yield the sections of a report: the hidden senses, the groups of wrong pictures, and the other findings."""
    for label, senses in findings.hidden_senses.items():
        for name, rows in senses.items():
            note = f"One of {len(senses)} senses in the class {label}: {len(rows):,} pictures."
            yield name, note, _tiles(store, rows[:_TILES_PER_SENSE])
    for title, rows in findings.groups.items():
        new_label = rows[0].cleaned_label
        note = "They are left out." if new_label is None else f"They move to {new_label}."
        yield title, note, _tiles(store, rows[:max_tiles])
    for issue in Issue:
        rows = [row for row in findings.surest(issue) if not row.group]
        if rows:
            note = f"The surest {max_tiles}." if len(rows) > max_tiles else "The surest first."
            yield f"{TITLES[issue]}: {len(rows):,}", note, _tiles(store, rows[:max_tiles])


def _tiles(store: Store, rows: Sequence[Row]) -> list[Tile]:
    tiles = []
    for row in rows:
        picture = inline_stored(store, row.picture, _TILE_SIDE) if row.picture else ""
        caption = f"{row.hit.file}: {row.reason}" if row.reason else row.hit.file
        tiles.append((picture, caption))
    return tiles
