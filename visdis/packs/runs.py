"""One keyword's run in a pack: its settings, searches, labels and corrections, as JSON."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, Field, model_validator

from visdis.errors import VisdisError
from visdis.packs.archive import Archive, ArchiveWriter
from visdis.packs.card import Text
from visdis.packs.measurements import is_picture_id
from visdis.params import TUNABLES, Params
from visdis.types import Anchor, Candidate, Correction, Edit, Hit, Label, Limits, Request, tidy
from visdis.types.definition import definitions

_MAX_CACHED_RUNS = 32
LOCATION = "pack:"  # and a number in `PackedRun.files`
# Another value of these would need pictures or measurements that the pack lacks.
_FIXED = ("backbone", "results", "candidates", "match", "pictures", "collect", "download", "photos_only", "min_size")


@dataclass(frozen=True)
class PackedFile:
    """How reading one hit ended: with a picture's id, or with the reason why there is none."""

    picture: str | None
    reason: str | None


@dataclass(frozen=True, eq=False)
class PackedRun:
    """One keyword's run, as a pack holds it."""

    request: Request  # its source is only a name to show
    searched: datetime
    notice: str
    ranges: Mapping[str, tuple[int, int]]  # how far N and I(tq) can move
    candidates: list[Candidate]
    searches: Mapping[str, list[Hit]]
    held: list[str]  # the queries with all their pictures. The others have only their probes
    files: list[PackedFile]
    labels: list[Label]
    warnings: list[str]
    missing: list[str]

    @property
    def picture_ids(self) -> list[str]:
        """The ids of all its pictures."""
        return [file.picture for file in self.files if file.picture]

    @cached_property
    def limits(self) -> Limits:
        """The settings that the pack has the pictures and embeddings for."""
        fixed = self.request.params.pick(*_FIXED)
        if self.request.params.meaning == "off":
            fixed["meaning"] = "off"
        spans = {name: (value, value) for name, value in fixed.items()}
        return Limits(
            spans={**spans, **self.ranges},
            partial_searches=frozenset(self.searches).difference(self.held),
            note=self._describe_ranges(),
            noun="pack",
            advice="Choose that, or pack the keyword anew.",
        )

    def _describe_ranges(self) -> str:
        """Return a sentence on how far N and I(tq) can move, which is empty if they have their whole range."""
        parts = []
        for name, (low, high) in self.ranges.items():
            slider = TUNABLES[name]
            if (low, high) != (slider.low, slider.high):
                values = f"at {low}" if low == high else f"from {low} to {high}"
                parts.append(f"{slider.symbol} {values}")
        if not parts:
            return ""
        return f"This pack holds the pictures for {' and '.join(parts)} only."


class _CandidateRow(NamedTuple):
    query: Text
    frequency: float
    origins: tuple[Text, ...]
    glosses: tuple[Text, ...] = ()  # since format 3, as is the rank
    entry_rank: int = 0


class _AnchorRow(NamedTuple):
    queries: tuple[Text, ...]
    pictures: tuple[Text, ...] = ()
    others: tuple[Text, ...] = ()


class _CorrectionRow(NamedTuple):
    edit: Edit
    target: Text
    value: Text
    anchors: list[_AnchorRow]


class _Ranges(BaseModel):
    top_n: tuple[int, int]
    probes: tuple[int, int]


class _RunRecord(BaseModel):
    """The content of runs/<n>.json, in any format. A hit is a mapping of the fields of Hit."""

    source: Text
    searched: datetime
    notice: Text
    params: dict[str, Any]
    senses: tuple[Text, ...] = ()
    add: tuple[Text, ...] = ()
    not_: tuple[Text, ...] = Field((), alias="not")
    corrections: list[_CorrectionRow]
    limits: _Ranges
    candidates: list[_CandidateRow]
    searches: dict[Text, list[dict[str, Text]]]
    held: list[Text]
    files: list[tuple[Text | None, Text | None]]  # a picture's id, or else the reason why there is none
    labels: list[tuple[dict[str, Text], Text]]
    warnings: list[Text]
    missing: list[Text]

    @model_validator(mode="after")
    def _points_only_into_the_pack(self) -> Self:
        """A pack comes from anywhere, so nothing in it may name a file or a URL for its reader to open."""
        for picture, reason in self.files:
            if not (is_picture_id(picture) if picture else reason):
                raise ValueError("A file has neither a picture's id nor a reason.")
        hits = [hit for found in self.searches.values() for hit in found]
        hits += [hit for hit, _ in self.labels]
        for hit in hits:
            number = re.fullmatch(rf"{LOCATION}(\d+)", hit["location"])
            if not number or int(number[1]) >= len(self.files):
                raise ValueError("A hit is not one of the pack's files.")
        for definition in definitions(self.add + self.not_):
            if not set(definition.paths) <= self.searches.keys():
                raise ValueError("Examples are not in the pack.")
        return self


def add_run(writer: ArchiveWriter, run: PackedRun) -> None:
    """Write a keyword's run in today's format."""
    request = run.request
    corrections = []
    for correction in request.corrections:
        anchors = [astuple(anchor) for anchor in correction.anchors]
        corrections.append((correction.edit, correction.target, correction.value, anchors))
    record = _RunRecord.model_validate(
        {
            "source": request.source,
            "searched": run.searched,
            "notice": run.notice,
            "params": asdict(request.params),
            "senses": request.senses,
            "add": request.add,
            "not": request.not_,
            "corrections": corrections,
            "limits": run.ranges,
            "candidates": list(map(astuple, run.candidates)),
            "searches": {query: list(map(vars, hits)) for query, hits in run.searches.items()},
            "held": run.held,
            "files": list(map(astuple, run.files)),
            "labels": [(vars(label.hit), label.sense) for label in run.labels],
            "warnings": run.warnings,
            "missing": run.missing,
        }
    )
    keywords = writer.card.keywords
    writer.add(f"runs/{len(keywords)}.json", json.dumps(record.model_dump(mode="json", by_alias=True)).encode())
    keywords.append(request.keyword)


def keywords_of(archive: Archive) -> list[str]:
    """Return a pack's keywords, in the order of its runs."""
    with archive.explained():
        if not archive.card.keywords:
            raise ValueError("It holds no run.")
        return [Request(keyword).keyword for keyword in archive.card.keywords]


@lru_cache(maxsize=_MAX_CACHED_RUNS)
def read_run(archive: Archive, keyword: str) -> PackedRun:
    """Return a keyword's run, or raise VisdisError if the pack lacks it or is damaged."""
    keywords = keywords_of(archive)
    if keyword not in keywords:
        raise VisdisError(f'{archive.path.name} does not hold "{keyword}". Its keywords: {", ".join(keywords[:30])}.')
    with archive.explained():
        # Not by pydantic's own parser, which refuses the lone surrogates of a file name that is not Unicode.
        record = _RunRecord.model_validate(json.loads(archive.read(f"runs/{keywords.index(keyword)}.json")))
        # A pack is data, so it may neither start a training nor name a model's path.
        params = Params.from_stored(record.params).but(training="frozen", collect=0)
        models = archive.card.models
        if not models or params.backbone != models.backbone or not re.fullmatch(r"[\w-]+", params.backbone):
            raise ValueError("The backbone is not the one that made the features.")
        corrections = tuple(map(_correction, record.corrections))
        request = Request(
            keyword, record.source, params, record.senses, corrections=corrections, add=record.add, not_=record.not_
        )
        return PackedRun(
            request=request,
            searched=record.searched,
            notice=record.notice,
            ranges=dict(record.limits),
            candidates=list(map(_candidate, record.candidates)),
            searches={query: [Hit(**fields) for fields in hits] for query, hits in record.searches.items()},
            held=record.held,
            files=[PackedFile(*file) for file in record.files],
            labels=[Label(Hit(**fields), sense) for fields, sense in record.labels],
            warnings=record.warnings,
            missing=record.missing,
        )


def _candidate(row: _CandidateRow) -> Candidate:
    glosses = tuple(map(tidy, row.glosses))
    return Candidate(tidy(row.query), row.frequency, row.origins, glosses, max(row.entry_rank, 0))


def _correction(row: _CorrectionRow) -> Correction:
    anchors = tuple(Anchor(*anchor) for anchor in row.anchors)
    correction = Correction(row.edit, row.target, row.value, anchors=anchors)
    if not all(map(is_picture_id, correction.pictures)):
        raise ValueError("A correction names a picture by something other than its id.")
    return correction
