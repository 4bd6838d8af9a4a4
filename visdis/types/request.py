"""Everything that decides a run's outcome, as one hashable value."""

import shlex
import unicodedata
from dataclasses import dataclass, field, replace
from typing import Any

from visdis.errors import VisdisError
from visdis.params import Params
from visdis.types.correction import Correction, Edit
from visdis.types.definition import definitions, is_path, split
from visdis.types.sense import NONE_OF_THESE

LONGEST_TEXT = 200  # characters of a keyword or a query
MOST_DEFINED = 50  # senses added, and things ruled out


@dataclass(frozen=True)
class Request:
    keyword: str
    source: str = "sample"
    params: Params = field(default_factory=Params)
    senses: tuple[str, ...] = ()  # given senses, which skip discovery and selection
    queries: tuple[str, ...] = ()  # the user's own candidates
    labels: str | None = None  # a path; the sample brings its own
    snapshot: int | None = None  # an earlier search, read as it was stored; None is the latest
    corrections: tuple[Correction, ...] = ()
    add: tuple[str, ...] = ()  # more senses, each as WORDS, NAME=WORDS or NAME=PATH
    not_: tuple[str, ...] = ()  # what belongs to no sense, in the same forms

    def __post_init__(self) -> None:
        object.__setattr__(self, "keyword", tidy(self.keyword).lower())
        for name in ("senses", "queries"):
            object.__setattr__(self, name, tuple(dict.fromkeys(filter(None, map(tidy, getattr(self, name))))))
        for name in ("add", "not_"):
            object.__setattr__(self, name, tuple(dict.fromkeys(map(_defining, getattr(self, name)))))
        if len(definitions(self.add + self.not_)) > MOST_DEFINED:
            raise VisdisError(f"A run can add or rule out {MOST_DEFINED} things at most.")
        others = {each.casefold() for each in (*self.senses, *(each.name for each in definitions(self.not_)))}
        if twice := [each.name for each in definitions(self.add) if each.name.casefold() in others]:
            raise VisdisError(f"“{twice[0]}” is added, and is also given as a sense or ruled out. Keep one.")
        if not self.keyword:
            raise VisdisError('The keyword is empty. Try "glass".')

    def but(self, **values: Any) -> "Request":
        """The same request with other parameter values."""
        return replace(self, params=self.params.but(**values))

    def edits(self, *kinds: Edit) -> tuple[Correction, ...]:
        return tuple(correction for correction in self.corrections if correction.edit in kinds)

    @property
    def forced(self) -> list[str]:
        """The queries that the user made senses."""
        return [correction.target for correction in self.edits(Edit.FORCE)]

    def settings(self) -> dict[str, Any]:
        """What the user chose beyond the keyword and the source, as JSON."""
        chosen = {"senses": list(self.senses), "queries": list(self.queries), "labels": self.labels}
        chosen |= {"add": list(self.add), "not": list(self.not_)}
        return {**self.params.changes(), **{name: value for name, value in chosen.items() if value}}

    def command(self, base: Params, *more: str) -> str:
        """The equivalent command line, where `base` is what the source starts from."""
        flags = [("source", self.source)] if self.source != "sample" else []
        flags += [("senses", ",".join(self.senses)), *(("query", query) for query in self.queries)]
        flags += [*(("add", text) for text in self.add), *(("not", text) for text in self.not_)]
        flags += [("labels", self.labels or ""), *((k, str(v)) for k, v in self.params.changes(base).items())]
        words = [*(word for name, value in flags if value for word in _flag(name, value)), *more]
        if self.keyword.startswith("-"):
            return shlex.join(["visdis", "run", *words, "--", self.keyword])
        return shlex.join(["visdis", "run", self.keyword, *words])


def _flag(name: str, value: str) -> list[str]:
    flag = f"--{name.replace('_', '-')}"
    if getattr(Params, name, None) == "off":  # a switch that takes no value
        return [flag]
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]


def _defining(text: str) -> str:
    name, value = split(text)
    name, value = tidy(name), value if is_path(value) else tidy(value)
    if not value or (name or value).casefold() == NONE_OF_THESE:
        raise VisdisError(f"“{text}” defines nothing. Give some words, or a name, = and words or a folder.")
    return f"{name}={value}" if name else value


def tidy(text: str) -> str:
    """With single spaces, composed accents and no control characters."""
    if len(text) > LONGEST_TEXT:
        raise VisdisError(f"A keyword, query or name may have {LONGEST_TEXT} characters at most.")
    printable = "".join(" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)
    return " ".join(unicodedata.normalize("NFC", printable).split())
