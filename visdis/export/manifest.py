"""Writes manifest.csv, which has a row for every picture, exported or not, and urls.csv."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from visdis.export.names import Label
from visdis.model.arrays import Box
from visdis.pipeline.steps.clean import KEPT_BY_USER
from visdis.types import NONE_OF_THESE, Detection, Hit, Picture, Result

COLUMNS = (
    "keyword",
    "sense",
    "split",
    "path",
    "kept",
    "reason",
    "score",
    "x0",
    "y0",
    "x1",
    "y1",
    "query",
    "file",
    "url",
    "page",
    "title",
    "creator",
    "licence",
    "licence_url",
    "note",
    "complete",
    "confidence",
    "boxes",
    "other_boxes",
)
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
# The notes that an export writes itself begin with one of these.
STORED_COPY = "stored copy: "
SMALLER_COPY = "smaller copy: "
_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass
class Entry:
    """One row of the manifest. Writing the data set fills in `split`, `path`, `note` and the detector's boxes."""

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
    boxes: tuple[Detection, ...] = ()  # the detector's, the most confident first, which is then `box`
    other_boxes: tuple[tuple[Label, Detection], ...] = ()  # of the other senses, each with its label
    min_size: int = 0  # pixels, of the exported file's shorter side

    @property
    def label(self) -> Label:
        return self.keyword, self.sense

    @property
    def url(self) -> str:
        """Return the URL of the picture at full size, or an empty string for a local file."""
        hit = self.picture.hit
        if hit.original:
            return hit.original
        return hit.location if hit.remote else ""


def entries_of(result: Result) -> list[Entry]:
    """Return an entry for every picture of a result. They are all that a data set needs, and far smaller than it."""
    run = (result.request.source, result.request.keyword, result.complete, result.analysis.model)
    entries = []
    for sense in result.senses:
        for member in sense.members:
            entry = Entry(*run, member.picture, member.reason, sense.name, member.kept, member.score, member.box)
            if member.reason != KEPT_BY_USER:
                entry.min_size = result.request.params.min_size
            entries.append(entry)

    listed = {entry.picture.hit.location for entry in entries}
    for picture, reason in _reasons_for_no_sense(result):
        if picture.hit.location not in listed:
            listed.add(picture.hit.location)
            entries.append(Entry(*run, picture, reason))

    for skipped in result.skipped:
        unread = Picture("", Hit(skipped.file, skipped.file))
        entries.append(Entry(*run, unread, skipped.reason))
    return entries


def _reasons_for_no_sense(result: Result) -> Iterator[tuple[Picture, str]]:
    """Yield every picture that the run read, with the reason that applies if it is in no sense. The first counts."""
    analysis = result.analysis
    labels_by_row = {analysis.index.row[picture.id]: label for picture, label in analysis.held_out}
    pictures = [*analysis.tests, *analysis.results]
    for query in analysis.top:
        pictures.extend(query.pictures)
    for picture in pictures:
        label = labels_by_row.get(analysis.index.row[picture.id])
        if label:
            yield picture, f"held out for scoring, labelled {label}"
    for prediction in result.results:
        if prediction.sense:
            yield prediction.picture, f"a result that is sorted into {prediction.sense}, but is none of its pictures"
        elif prediction.barred:
            yield prediction.picture, prediction.barred
        elif prediction.shows:
            yield prediction.picture, f"{NONE_OF_THESE}: seems to show {prediction.shows}"
        else:
            yield prediction.picture, NONE_OF_THESE
    for outcome in result.selection.outcomes:
        for picture in outcome.query.found:
            yield picture, f"its query is no sense: {outcome.reason}"
    for query in analysis.queries:
        for picture in query.probes:
            yield replace(picture, query=query.text), "its query did not go on"


def count_licences(entries: Iterable[Entry]) -> Counter[str]:
    """Count the pictures under each licence. The names come from the web, so they lose all marks but . and -."""
    counts: Counter[str] = Counter()
    for entry in entries:
        words = re.findall(r"[\w.-]+", entry.picture.hit.licence)
        counts[" ".join(words) or "not stated"] += 1
    return counts


def add_to_manifest(entries: Sequence[Entry], folder: Path) -> None:
    """Append the entries to manifest.csv, and the kept ones that have a URL to urls.csv, for others to fetch."""
    add_rows(folder / "manifest.csv", COLUMNS, _rows(entries, COLUMNS))
    fetchable = [entry for entry in entries if entry.kept and entry.url]
    if fetchable:
        add_rows(folder / "urls.csv", _URL_COLUMNS, _rows(fetchable, _URL_COLUMNS))


def add_rows(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Append rows to a CSV file that is safe to open in a spreadsheet. A new file gets a header."""
    # Without the byte order mark, Excel garbles every accent.
    with path.open("a", newline="", encoding="utf-8-sig", errors="replace") as file:
        writer = csv.writer(file)
        if file.tell() == 0:
            writer.writerow(columns)
        for row in rows:
            writer.writerow([_safe_cell(cell) for cell in row])


def _rows(entries: Iterable[Entry], columns: Sequence[str]) -> Iterator[list[Any]]:
    for entry in entries:
        cells = _cells(entry)
        yield [cells.get(column) for column in columns]


def _cells(entry: Entry) -> dict[str, Any]:
    """Return an entry's values by column. A column that does not apply to it is missing."""
    hit = entry.picture.hit
    cells: dict[str, Any] = {
        "keyword": entry.keyword,
        "sense": entry.sense,
        "split": entry.split,
        "path": entry.path,
        "kept": str(entry.kept).lower(),
        "reason": entry.reason,
        "score": entry.score,
        "query": entry.picture.query,
        "file": hit.file,
        "url": entry.url,
        "page": hit.page,
        "title": " | ".join(hit.title.splitlines()),
        "creator": hit.creator,
        "licence": hit.licence,
        "licence_url": hit.licence_url,
        "note": entry.note,
        "complete": str(entry.complete).lower(),
    }
    if entry.box:
        cells["x0"], cells["y0"], cells["x1"], cells["y1"] = entry.box
    if entry.boxes:
        cells["confidence"] = entry.boxes[0].confidence
        cells["boxes"] = json.dumps([[*detection.box, detection.confidence] for detection in entry.boxes])
    if entry.other_boxes:
        other_boxes = [[*detection.box, detection.confidence, sense] for (_, sense), detection in entry.other_boxes]
        cells["other_boxes"] = json.dumps(other_boxes, ensure_ascii=False)
    return cells


def _safe_cell(value: Any) -> Any:
    """Return text as one line that no spreadsheet takes for a formula, and any other value as it is."""
    if not isinstance(value, str):
        return value
    line = " ".join(value.replace("\0", "").splitlines())
    if line.lstrip().startswith(_FORMULA_STARTS):
        return f"'{line}"
    return line
