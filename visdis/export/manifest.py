"""The manifest: a row for every picture, exported or not."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from visdis.method.arrays import Box
from visdis.types import Hit, Picture, Result

COLUMNS = (
    *("keyword", "sense", "split", "path", "kept", "reason", "score", "x0", "y0", "x1", "y1"),
    *("query", "file", "url", "page", "title", "creator", "licence", "licence_url", "note", "complete"),
)


@dataclass
class Entry:
    """One row. `split`, `path` and `note` are filled in as the data set is written."""

    source: str
    keyword: str
    complete: bool  # whether its run had all of its data
    model: str  # the key of the picture's features
    picture: Picture  # with no id if it could not be read
    reason: str
    sense: str = ""
    kept: bool = False
    score: float | None = None
    box: Box | None = None
    split: str = ""
    path: str = ""
    note: str = ""

    @property
    def label(self) -> tuple[str, str]:
        return self.keyword, self.sense


def entries_of(result: Result) -> list[Entry]:
    """All that a data set needs of a result, which is far less than the result holds."""
    run = result.request.source, result.request.keyword, result.complete, result.analysis.model
    members = [
        Entry(*run, member.picture, member.reason, sense.name, member.kept, member.score, member.box)
        for sense in result.senses
        for member in sense.members
    ]
    return members + [Entry(*run, Picture("", Hit(each.file, each.file)), each.reason) for each in result.skipped]


def write_manifest(entries: Iterable[Entry], path: Path) -> None:
    # Without the byte order mark, Excel garbles every accent.
    with path.open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        writer.writerows([_inert(cell) if isinstance(cell, str) else cell for cell in _row(e)] for e in entries)


def _row(entry: Entry) -> list[str | float | None]:
    hit = entry.picture.hit
    url = hit.original or (hit.location if hit.remote else "")
    return [
        *(entry.keyword, entry.sense, entry.split, entry.path, str(entry.kept).lower(), entry.reason, entry.score),
        *(entry.box or (None,) * 4),
        *(entry.picture.query, hit.file, url, hit.page, " | ".join(hit.title.splitlines())),
        *(hit.creator, hit.licence, hit.licence_url, entry.note, str(entry.complete).lower()),
    ]


def _inert(text: str) -> str:
    """One line that no spreadsheet takes for a formula."""
    line = " ".join(text.replace("\0", "").splitlines())
    return f"'{line}" if line.lstrip().startswith(("=", "+", "-", "@")) else line
