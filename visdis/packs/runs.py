"""One keyword's run in a pack: its settings, searches, labels and corrections, as JSON."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, astuple, dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from visdis.errors import VisdisError
from visdis.packs.archive import Archive, Draft
from visdis.packs.measurements import is_picture_id
from visdis.params import TUNABLES, Params
from visdis.types import Anchor, Candidate, Correction, Edit, Hit, Label, Request, tidy
from visdis.types.definition import definitions

LOCATION = "pack:"  # and a number in `PackedRun.files`
# Another value of these would need pictures or measurements that the pack lacks.
FIXED = ("backbone", "results", "candidates", "match", "pictures", "collect", "download", "photos_only", "min_size")


@dataclass(frozen=True)
class PackedFile:
    """How reading one hit ended."""

    picture: str | None
    reason: str | None


@dataclass(frozen=True, eq=False)
class PackedRun:
    request: Request  # its source is only a name to show
    searched: datetime
    notice: str
    limits: Mapping[str, tuple[int, int]]  # how far N and I(tq) can move
    candidates: list[Candidate]
    searches: Mapping[str, list[Hit]]
    held: list[str]  # the queries with all their pictures. The others have only their probes
    files: list[PackedFile]
    labels: list[Label]
    warnings: list[str]
    missing: list[str]

    def span(self, name: str) -> tuple[Any, Any] | None:
        """The least and the greatest value that a parameter can take here, if the pack limits it."""
        value = getattr(self.request.params, name)
        fixed = name in FIXED or (name, value) == ("meaning", "off")
        return (value, value) if fixed else self.limits.get(name)

    @property
    def limits_note(self) -> str:
        """Empty if N and I(tq) have their whole range."""
        parts = [
            f"{TUNABLES[name].symbol} {'at ' + str(low) if low == high else f'from {low} to {high}'}"
            for name, (low, high) in self.limits.items()
            if (low, high) != (TUNABLES[name].low, TUNABLES[name].high)
        ]
        return f"This pack holds the pictures for {' and '.join(parts)} only." if parts else ""

    def within(self, params: Params) -> Params:
        """The nearest settings that it can answer."""
        spans = {name: span for name in TUNABLES if (span := self.span(name))}
        return params.but(**{name: min(max(getattr(params, name), low), high) for name, (low, high) in spans.items()})

    def check(self, params: Params, names: Iterable[str] = TUNABLES) -> None:
        for name in names:
            if (span := self.span(name)) and not span[0] <= getattr(params, name) <= span[1]:
                allowed = f"only {span[0]}" if span[0] == span[1] else f"from {span[0]} to {span[1]}"
                raise VisdisError(f"This pack holds {name} {allowed}. Choose that, or pack the keyword anew.")


def add_run(draft: Draft, run: PackedRun) -> None:
    request, keywords = run.request, draft.card.setdefault("keywords", [])
    record = {
        "source": request.source,
        "searched": run.searched.isoformat(),
        "notice": run.notice,
        "params": asdict(request.params),
        "senses": request.senses,
        "add": request.add,
        "not": request.not_,
        "corrections": [[c.edit, c.target, c.value, list(map(astuple, c.anchors))] for c in request.corrections],
        "limits": run.limits,
        "candidates": list(map(astuple, run.candidates)),
        "searches": {query: list(map(vars, hits)) for query, hits in run.searches.items()},
        "held": run.held,
        "files": list(map(astuple, run.files)),
        "labels": [[vars(label.hit), label.sense] for label in run.labels],
        "warnings": run.warnings,
        "missing": run.missing,
    }
    draft.add(f"runs/{len(keywords)}.json", json.dumps(record).encode())
    keywords.append(request.keyword)


def keywords_of(archive: Archive) -> list[str]:
    with archive.explained():
        return [Request(keyword).keyword for keyword in _texts(archive.card["keywords"])]


@lru_cache(maxsize=32)
def read_run(archive: Archive, keyword: str) -> PackedRun:
    if keyword not in (keywords := keywords_of(archive)):
        raise VisdisError(f'{archive.path.name} does not hold "{keyword}". Its keywords: {", ".join(keywords[:30])}.')
    with archive.explained():
        record = json.loads(archive.read(f"runs/{keywords.index(keyword)}.json"))
        files = [PackedFile(*(None if text is None else _text(text) for text in file)) for file in record["files"]]
        if not all(is_picture_id(file.picture) if file.picture else file.reason for file in files):
            raise ValueError

        def hit(fields: dict[str, Any]) -> Hit:
            made = Hit(**{name: _text(text) for name, text in fields.items()})
            if not (
                re.fullmatch(rf"{LOCATION}\d+", made.location) and int(made.location[len(LOCATION) :]) < len(files)
            ):
                raise ValueError
            return made

        # A pack is data, so it may neither name a model's path nor start a training.
        params = Params.from_stored(record["params"]).but(training="frozen", collect=0)
        if not re.fullmatch(r"[\w-]+", params.backbone) or params.backbone != archive.card["models"]["backbone"]:
            raise ValueError
        corrections = tuple(_correction(*each) for each in record["corrections"])
        senses, add, not_ = (tuple(_texts(record.get(name, []))) for name in ("senses", "add", "not"))
        if any(path not in record["searches"] for each in definitions(add + not_) for path in each.paths):
            raise ValueError  # nor may it name a file of its reader's
        return PackedRun(
            Request(keyword, _text(record["source"]), params, senses, corrections=corrections, add=add, not_=not_),
            datetime.fromisoformat(record["searched"]),
            _text(record["notice"]),
            {name: (int(low), int(high)) for name in ("top_n", "probes") for low, high in [record["limits"][name]]},
            [_candidate(*row) for row in record["candidates"]],
            {query: list(map(hit, hits)) for query, hits in record["searches"].items()},
            _texts(record["held"]),
            files,
            [Label(hit(fields), _text(sense)) for fields, sense in record["labels"]],
            _texts(record["warnings"]),
            _texts(record["missing"]),
        )


def _candidate(
    query: str, count: float, origins: list[str], glosses: list[str] | None = None, entry_rank: int = 0
) -> Candidate:
    """Return the candidate of a row, which has no glosses and no rank before format 3."""
    tidy_glosses = tuple(map(tidy, _texts(glosses or [])))
    return Candidate(tidy(query), float(count), tuple(_texts(origins)), tidy_glosses, max(int(entry_rank), 0))


def _correction(edit: str, target: str, value: str, anchors: list[list[list[str]]]) -> Correction:
    parts = tuple(Anchor(*(tuple(_texts(part)) for part in anchor)) for anchor in anchors)
    correction = Correction(Edit(edit), _text(target), _text(value), anchors=parts)
    if not all(map(is_picture_id, correction.pictures)):
        raise ValueError
    return correction


def _text(value: Any) -> str:
    return str(str.encode(value, errors="replace").decode())


def _texts(values: Any) -> list[str]:
    return [_text(value) for value in list.copy(values)]
