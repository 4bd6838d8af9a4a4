"""The cleaned copy of a labelled set, and the audit's report. The user's files are only read."""

from collections.abc import Iterator
from pathlib import Path, PurePath

from visdis.auditing.findings import TITLES, Findings, Issue, Row
from visdis.auditing.forms import as_it_came, in_folders
from visdis.errors import VisdisError
from visdis.export.manifest import add_rows
from visdis.export.pages import inline_stored, render
from visdis.export.staging import check_destination, staged
from visdis.pipeline import Pipeline
from visdis.progress import while_waiting
from visdis.sources.locations import Locations
from visdis.store import Store

_COLUMNS = ("file", "label", "split", "issue", "suggested", "sense", "score", "reason", "path", "group")

Section = tuple[str, str, list[tuple[str, str]]]  # a title, a note, and each picture's data and caption


def check_copy(source: str, out: Path, *, overwrite: bool) -> None:
    place = out.expanduser().resolve()
    if place.is_relative_to(source) or Path(source).is_relative_to(place):
        raise VisdisError(f"The cleaned copy must lie outside {source}, which is never changed. Name another folder.")
    check_destination(out, overwrite=overwrite)


def write_cleaned(pipeline: Pipeline, findings: Findings, out: Path, *, overwrite: bool = False) -> int:
    """A picture in the wrong class moves, and one with any other issue stays behind. Returns the number written."""
    check_copy(findings.source, out, overwrite=overwrite)
    with staged(out, overwrite=overwrite) as draft, while_waiting(pipeline.progress) as report:
        if findings.form:
            paths = as_it_came(findings.rows, findings.form, draft / "images", report)
        else:
            paths = in_folders(findings.rows, Locations(pipeline.options.allow_private), draft / "images", report)
        written = {row: path.relative_to(draft).as_posix() for row, path in paths.items()}
        table = (
            (
                r.hit.file,
                r.label,
                r.split,
                r.issue,
                r.suggested,
                r.sense,
                round(r.score, 4),
                r.reason,
                written.get(r),
                r.group,
            )
            for r in findings.rows
        )
        add_rows(draft / "audit.csv", _COLUMNS, table)
        page = render(
            "audit.html",
            name=PurePath(findings.source).name,
            audit=findings,
            sections=list(sections(pipeline.store, findings, 96)),
        )
        (draft / "report.html").write_text(page, encoding="utf-8")
    return sum(row.home is not None for row in findings.rows)


def sections(store: Store, findings: Findings, most: int) -> Iterator[Section]:
    def tiles(rows: list[Row]) -> list[tuple[str, str]]:
        return [
            (
                row.picture and inline_stored(store, row.picture, 160),
                ": ".join(filter(None, (row.hit.file, row.reason))),
            )
            for row in rows
        ]

    for label, senses in findings.senses.items():
        for name, rows in senses.items() if len(senses) > 1 else ():
            yield name, f"One of {len(senses)} senses in the class {label}: {len(rows):,} pictures.", tiles(rows[:8])
    for title, rows in findings.groups.items():
        yield (
            title,
            "They are left out." if rows[0].home is None else f"They move to {rows[0].home}.",
            tiles(rows[:most]),
        )
    for issue in Issue:
        if rows := [row for row in findings.surest(issue) if not row.group]:
            yield (
                f"{TITLES[issue]}: {len(rows):,}",
                f"The surest {most}." if len(rows) > most else "The surest first.",
                tiles(rows[:most]),
            )
