"""What is kept of one keyword's run. A whole result is not, as hundreds of them would fill the memory."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import IO, Any

from visdis.errors import NotStored, VisdisError
from visdis.evaluation.accuracy import aca
from visdis.export.manifest import Entry, entries_of
from visdis.pipeline import Pipeline
from visdis.types import Hit, Picture, Request, Result

_SHOWN = 4  # pictures of a sense in the report
# Beyond these, a keyword is worth a person's look. They only order the report.
_MOST_UNSORTED, _MOST_DROPPED, _FEWEST_KEPT, _LEAST_ACA, _MOST_SENSES = 0.4, 0.5, 10, 0.8, 6


@dataclass(frozen=True)
class Row:
    keyword: str
    senses: list[str] = field(default_factory=list)
    kept: int = 0
    aca: float | None = None
    error: str | None = None
    complete: bool = False
    doubts: list[str] = field(default_factory=list)
    shown: list[tuple[str, str, list[str]]] = field(default_factory=list)  # each sense's name, a note, and pictures

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "shown"}


@dataclass(frozen=True)
class Outcome:
    row: Row
    warnings: Sequence[str] = ()
    entries: Sequence[Entry] = ()  # only for an export


def run_keyword(pipeline: Pipeline, request: Request, *, exporting: bool) -> Outcome:
    try:
        result = pipeline.run(request)
        result = pipeline.completed(result) if exporting else result
    except NotStored:
        raise
    except Exception as error:
        return failure(request.keyword, error)
    accuracy = aca(result)
    shown = [
        (
            sense.name,
            f"{result.share(sense.name):.0%} of the results, {len(sense.kept)} kept",
            [member.picture.id for member in sense.kept[:: max(len(sense.kept) // _SHOWN, 1)][:_SHOWN]],
        )
        for sense in result.senses
    ]
    kept, figure = sum(len(sense.kept) for sense in result.senses), round(accuracy.value, 4) if accuracy else None
    row = Row(request.keyword, result.names, kept, figure, None, result.complete, [*_doubts(result, figure)], shown)
    return Outcome(row, result.warnings, entries_of(result) if exporting else ())


def failure(keyword: str, error: BaseException) -> Outcome:
    """Not even a bug may cost the rest of a night's work."""
    message = str(error) if isinstance(error, VisdisError) else f"A bug in visdis: {error!r}"
    return Outcome(Row(keyword, error=message, doubts=[message]), [message])


def doubtful_first(rows: Sequence[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (not row.error, bool(row.senses), -len(row.doubts)))


def _doubts(result: Result, accuracy: float | None) -> Iterator[str]:
    yield from result.missing
    if not result.senses:
        yield result.selection.explanation
        return
    if result.share(None) > _MOST_UNSORTED:
        yield f"{result.share(None):.0%} of the results fit no sense, so one may be missing."
    if len(result.senses) > _MOST_SENSES:
        yield f"With {len(result.senses)} senses, one meaning may be split."
    if accuracy is not None and accuracy < _LEAST_ACA:
        yield f"Only {accuracy:.0%} of the labelled pictures are sorted rightly."
    for sense in result.senses:
        if len(sense.kept) < max(_FEWEST_KEPT, (1 - _MOST_DROPPED) * len(sense.members)):
            yield f"{sense.name} keeps only {len(sense.kept)} of {len(sense.members)} pictures."


class Spool:
    """Each keyword's entries, in a file. They come back in the order of the keywords, however they arrived."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets: dict[int, int] = {}

    def add(self, place: int, entries: Sequence[Entry]) -> None:
        self._offsets[place] = self._file.seek(0, 2)
        self._file.write(json.dumps(list(map(astuple, entries))).encode() + b"\n")

    def __iter__(self) -> Iterator[list[Entry]]:
        for place in sorted(self._offsets):
            self._file.seek(self._offsets[place])
            yield [_entry(*fields) for fields in json.loads(self._file.readline())]


def _entry(source: str, keyword: str, complete: bool, model: str, picture: list[Any], *rest: Any) -> Entry:
    entry = Entry(source, keyword, complete, model, Picture(picture[0], Hit(*picture[1]), picture[2]), *rest)
    return replace(entry, box=entry.box and (entry.box[0], entry.box[1], entry.box[2], entry.box[3]))
