"""Everything that decides a run's outcome, as one hashable value."""

import csv
import io
import shlex
import unicodedata
from dataclasses import dataclass, replace
from typing import Any

from visdis.errors import VisdisError
from visdis.params import Params
from visdis.types.correction import Correction, Edit
from visdis.types.definition import definitions, is_path, split
from visdis.types.sense import NONE_OF_THESE

LONGEST_TEXT = 200  # characters of a keyword or a query
MAX_DEFINITIONS = 50  # senses added, and things ruled out
_DEFAULT_PARAMS = Params()  # made once, as making one checks every value


@dataclass(frozen=True)
class Request:
    """A keyword, a source and the user's settings. Its texts are tidied when it is made."""

    keyword: str
    source: str = "sample"
    params: Params = _DEFAULT_PARAMS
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
            texts = filter(None, map(tidy, getattr(self, name)))
            object.__setattr__(self, name, tuple(dict.fromkeys(texts)))
        for name in ("add", "not_"):
            tidied = map(_tidy_definition, getattr(self, name))
            object.__setattr__(self, name, tuple(dict.fromkeys(tidied)))
        if len(definitions(self.add + self.not_)) > MAX_DEFINITIONS:
            raise VisdisError(f"A run can add or rule out {MAX_DEFINITIONS} things at most.")
        taken = {sense.casefold() for sense in self.senses}
        taken |= {ruled_out.name.casefold() for ruled_out in definitions(self.not_)}
        for added in definitions(self.add):
            if added.name.casefold() in taken:
                raise VisdisError(f"“{added.name}” is added, and is also given as a sense or ruled out. Keep one.")
        if not self.keyword:
            raise VisdisError('The keyword is empty. Try "glass".')

    def but(self, **values: Any) -> "Request":
        """Return the same request with other parameter values."""
        return replace(self, params=self.params.but(**values))

    def edits(self, *kinds: Edit) -> tuple[Correction, ...]:
        """Return the corrections of these kinds."""
        return tuple(correction for correction in self.corrections if correction.edit in kinds)

    @property
    def forced(self) -> list[str]:
        """The queries that the user made senses."""
        return [correction.target for correction in self.edits(Edit.FORCE)]

    def settings(self) -> dict[str, Any]:
        """Return what the user chose beyond the keyword and the source, as JSON."""
        chosen = {"senses": list(self.senses), "queries": list(self.queries), "labels": self.labels}
        chosen |= {"add": list(self.add), "not": list(self.not_)}
        return {**self.params.changes(), **{name: value for name, value in chosen.items() if value}}

    def command(self, base: Params, *more: str) -> str:
        """Return the equivalent command line. `base` is what the source starts from, and `more` are further words."""
        flags = []
        if self.source != "sample":
            flags.append(("source", self.source))
        flags.append(("senses", _comma_separated(self.senses)))
        flags += [("query", query) for query in self.queries]
        flags += [("add", text) for text in self.add]
        flags += [("not", text) for text in self.not_]
        flags.append(("labels", self.labels or ""))
        flags += [(name, str(value)) for name, value in self.params.changes(base).items()]
        words = []
        for name, value in flags:
            if value:
                words += _flag(name, value)
        words += more
        if self.keyword.startswith("-"):
            return shlex.join(["visdis", "run", *words, "--", self.keyword])
        return shlex.join(["visdis", "run", self.keyword, *words])


def _comma_separated(names: tuple[str, ...]) -> str:
    """Return names as one line of CSV, in which a name that holds a comma is quoted."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()


def _flag(name: str, value: str) -> list[str]:
    flag = f"--{name.replace('_', '-')}"
    if getattr(Params, name, None) == "off":  # a switch that takes no value
        return [flag]
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]


def _tidy_definition(text: str) -> str:
    name, value = split(text)
    name = tidy(name)
    if not is_path(value):
        value = tidy(value)
    if not value or (name or value).casefold() == NONE_OF_THESE:
        raise VisdisError(f"“{text}” defines nothing. Give some words, or a name, = and words or a folder.")
    return f"{name}={value}" if name else value


def tidy(text: str) -> str:
    """Return a text with single spaces, composed accents and no control characters."""
    if len(text) > LONGEST_TEXT:
        raise VisdisError(f"A keyword, query or name may have {LONGEST_TEXT} characters at most.")
    printable = ""
    for character in text:
        is_control = unicodedata.category(character) in ("Cc", "Cs")
        printable += " " if is_control else character
    return " ".join(unicodedata.normalize("NFC", printable).split())
