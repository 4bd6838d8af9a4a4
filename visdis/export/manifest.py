"""The manifest: a row for every picture, exported or not."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from visdis.model.arrays import Box
from visdis.pipeline.steps.clean import KEPT_BY_USER
from visdis.types import NONE_OF_THESE, Detection, Hit, Picture, Result

COLUMNS = (
    *("keyword", "sense", "split", "path", "kept", "reason", "score", "x0", "y0", "x1", "y1"),
    *("query", "file", "url", "page", "title", "creator", "licence", "licence_url", "note", "complete"),
    *("confidence", "boxes", "other_boxes"),
)
STORED_COPY, SMALLER_COPY = "stored copy: ", "smaller copy: "  # how an export's own notes begin
_URL_COLUMNS = (
    "url",
    "keyword",
    "sense",
    "split",
    "x0",
    "y0",
    "x1",
    "y1",
    "page",
    "title",
    "creator",
    "licence",
    "licence_url",
)


@dataclass
class Entry:
    """One row. `split`, `path`, `note` and the detector's boxes are filled in as the data set is written."""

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
    boxes: tuple[Detection, ...] = ()  # the detector's, the surest first, which is then `box`
    other_boxes: tuple[tuple[tuple[str, str], Detection], ...] = ()  # of other senses' objects, each with its label
    min_size: int = 0  # pixels, of the exported file's shorter side

    @property
    def label(self) -> tuple[str, str]:
        return self.keyword, self.sense

    @property
    def url(self) -> str:
        hit = self.picture.hit
        return hit.original or (hit.location if hit.remote else "")


def entries_of(result: Result) -> list[Entry]:
    """All that a data set needs of a result, which is far less than the result holds."""
    run = result.request.source, result.request.keyword, result.complete, result.analysis.model
    members = [
        Entry(*run, member.picture, member.reason, sense.name, member.kept, member.score, member.box)
        for sense in result.senses
        for member in sense.members
    ]
    for entry in members:
        if entry.reason != KEPT_BY_USER:
            entry.min_size = result.request.params.min_size
    listed = {entry.picture.hit.location for entry in members}
    for picture, reason in _unclaimed(result):
        if picture.hit.location not in listed:
            listed.add(picture.hit.location)
            members.append(Entry(*run, picture, reason))
    return members + [Entry(*run, Picture("", Hit(each.file, each.file)), each.reason) for each in result.skipped]


def _unclaimed(result: Result) -> Iterator[tuple[Picture, str]]:
    """Every picture that the run read, with why it would be in no sense."""
    analysis = result.analysis
    labelled = {analysis.index.row[picture.id]: label for picture, label in analysis.held_out}
    for picture in (*analysis.tests, *analysis.results, *(p for query in analysis.top for p in query.pictures)):
        if label := labelled.get(analysis.index.row[picture.id]):
            yield picture, f"held out for scoring, labelled {label}"
    for each in result.results:
        if each.sense:
            yield each.picture, f"a result that is sorted into {each.sense}, but is none of its pictures"
        else:
            yield each.picture, NONE_OF_THESE + (f": seems to show {each.shows}" if each.shows else "")
    for outcome in result.selection.outcomes:
        yield from ((picture, f"its query is no sense: {outcome.reason}") for picture in outcome.query.found)
    for query in analysis.queries:
        yield from ((replace(picture, query=query.text), "its query did not go on") for picture in query.probes)


def count_licences(entries: Iterable[Entry]) -> Counter[str]:
    """Count the pictures under each licence. The names come from the web, so they lose all marks but . and -."""
    names = (" ".join(re.findall(r"[\w.-]+", entry.picture.hit.licence)) for entry in entries)
    return Counter(name or "not stated" for name in names)


def add_to_manifest(entries: Sequence[Entry], folder: Path) -> None:
    """And those with a URL to urls.csv, from which others can fetch the set themselves."""
    add_rows(folder / "manifest.csv", COLUMNS, map(_row, entries))
    rows = (dict(zip(COLUMNS, _row(entry), strict=True)) for entry in entries if entry.kept and entry.url)
    if fetchable := [[row[column] for column in _URL_COLUMNS] for row in rows]:
        add_rows(folder / "urls.csv", _URL_COLUMNS, fetchable)


def add_rows(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    # Without the byte order mark, Excel garbles every accent.
    with path.open("a", newline="", encoding="utf-8-sig", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerows([] if file.tell() else [columns])
        writer.writerows([_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def _row(entry: Entry) -> list[str | float | None]:
    hit = entry.picture.hit
    other_boxes = [[*each.box, each.confidence, sense] for (_, sense), each in entry.other_boxes]
    return [
        *(entry.keyword, entry.sense, entry.split, entry.path, str(entry.kept).lower(), entry.reason, entry.score),
        *(entry.box or (None,) * 4),
        *(entry.picture.query, hit.file, entry.url, hit.page, " | ".join(hit.title.splitlines())),
        *(hit.creator, hit.licence, hit.licence_url, entry.note, str(entry.complete).lower()),
        entry.boxes[0].confidence if entry.boxes else None,
        json.dumps([[*each.box, each.confidence] for each in entry.boxes]) if entry.boxes else None,
        json.dumps(other_boxes, ensure_ascii=False) if other_boxes else None,
    ]


def _inert(text: str) -> str:
    """One line that no spreadsheet takes for a formula."""
    line = " ".join(text.replace("\0", "").splitlines())
    return f"'{line}" if line.lstrip().startswith(("=", "+", "-", "@")) else line
