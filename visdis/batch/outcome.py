"""Runs one keyword of a batch and summarises it. Whole results are not kept, as hundreds would fill the memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from visdis.errors import NotStored, VisdisError
from visdis.evaluation.accuracy import aca
from visdis.export.manifest import Entry, entries_of
from visdis.pipeline import Pipeline
from visdis.types import Request, Result, Sense

_PICTURES_PER_PREVIEW = 4

# A keyword beyond one of these limits gets a doubt, which moves it up in the report and changes nothing else.
_MAX_UNSORTED_SHARE = 0.4
_MAX_SENSES = 6
_MIN_ACA = 0.8
_MIN_KEPT_PICTURES = 10
_MIN_KEPT_SHARE = 0.5


class Preview(NamedTuple):
    """What the report shows of one sense."""

    name: str
    note: str
    picture_ids: list[str]


@dataclass(frozen=True)
class Row:
    """One keyword's line in the final table, and its section of the report."""

    keyword: str
    senses: list[str] = field(default_factory=list)
    kept: int = 0  # pictures, over all senses
    aca: float | None = None  # average classification accuracy, if there are labels
    error: str | None = None
    complete: bool = False  # whether the run had all of its data
    doubts: list[str] = field(default_factory=list)  # reasons for a person to check the keyword
    previews: list[Preview] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "previews"}


@dataclass(frozen=True)
class Outcome:
    """All that a batch needs of one keyword's run."""

    row: Row
    warnings: Sequence[str] = ()
    entries: Sequence[Entry] = ()  # only for an export


def run_keyword(pipeline: Pipeline, request: Request, *, exporting: bool) -> Outcome:
    """Run one keyword. Any error but NotStored becomes a failed outcome, so that not even a bug stops the batch."""
    try:
        result = pipeline.run(request)
        if exporting:
            result = pipeline.completed(result)
    except NotStored:
        raise
    except Exception as error:
        return failure(request.keyword, error)
    accuracy = aca(result)
    rounded_aca = round(accuracy.value, 4) if accuracy else None
    row = Row(
        request.keyword,
        senses=result.names,
        kept=sum(len(sense.kept) for sense in result.senses),
        aca=rounded_aca,
        complete=result.complete,
        doubts=list(_doubts(result, rounded_aca)),
        previews=[_preview(result, sense) for sense in result.senses],
    )
    if exporting:
        return Outcome(row, result.warnings, entries_of(result))
    return Outcome(row, result.warnings)


def failure(keyword: str, error: BaseException) -> Outcome:
    """Return the outcome of a keyword that failed with this error."""
    message = str(error) if isinstance(error, VisdisError) else f"A bug in visdis: {error!r}"
    return Outcome(Row(keyword, error=message, doubts=[message]), [message])


def doubtful_first(rows: Sequence[Row]) -> list[Row]:
    """Sort the rows: failures first, then keywords with no sense, then by their number of doubts."""
    return sorted(rows, key=lambda row: (not row.error, bool(row.senses), -len(row.doubts)))


def _preview(result: Result, sense: Sense) -> Preview:
    stride = max(len(sense.kept) // _PICTURES_PER_PREVIEW, 1)  # to range from the best pictures to the worst
    members = sense.kept[::stride][:_PICTURES_PER_PREVIEW]
    note = f"{result.share(sense.name):.0%} of the results, {len(sense.kept)} kept"
    return Preview(sense.name, note, [member.picture.id for member in members])


def _doubts(result: Result, accuracy: float | None) -> Iterator[str]:
    yield from result.missing
    if not result.senses:
        yield result.selection.explanation
        return
    if result.share(None) > _MAX_UNSORTED_SHARE:
        yield f"{result.share(None):.0%} of the results fit no sense, so one may be missing."
    if len(result.senses) > _MAX_SENSES:
        yield f"With {len(result.senses)} senses, one may be split."
    if accuracy is not None and accuracy < _MIN_ACA:
        yield f"Only {accuracy:.0%} of the labelled pictures are sorted correctly."
    for sense in result.senses:
        if len(sense.kept) < max(_MIN_KEPT_PICTURES, _MIN_KEPT_SHARE * len(sense.members)):
            yield f"{sense.name} keeps only {len(sense.kept)} of {len(sense.members)} pictures."
