"""What an audit says about each file."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from visdis.auditing.columns import class_key
from visdis.model.arrays import Floats
from visdis.sources.files.ranked import listed
from visdis.sources.files.tables import Table
from visdis.types import Correction, Hit

KEYWORD = "(audit)"  # under which the store keeps an audit's pictures and the user's decisions
NO_CLASS = "(no class)"  # the decision to keep a picture that has none, as an empty name drops it


class Issue(StrEnum):
    MISLABELLED = "mislabelled"
    OUTLIER = "outlier"
    DUPLICATE = "duplicate"
    UNREADABLE = "unreadable"


TITLES = {
    Issue.MISLABELLED: "In the wrong class",
    Issue.OUTLIER: "In no class",
    Issue.DUPLICATE: "Near duplicates",
    Issue.UNREADABLE: "Unreadable",
}


class Line(NamedTuple):
    """A row of one of the set's tables, or the file beside a picture."""

    table: Path
    number: int
    cells: Mapping[str, str]  # by heading, less those that name its picture and its split
    file: str = ""  # what it calls its picture


@dataclass(frozen=True)
class Form:
    """How a set lies on disk, which its cleaned copy repeats."""

    root: Path
    files: tuple[Path, ...]
    tables: Mapping[Path, Table] = field(default_factory=dict)
    whole: bool = False  # the set is all of the root, and no mere table in it
    holders: tuple[str, ...] = ()  # the columns, folders or names that hold the classes


@dataclass(frozen=True)
class Row:
    hit: Hit
    label: str
    picture: str = ""  # its id in the store
    issue: Issue | None = None
    suggested: str | None = None
    score: float = 0.0  # the chance that it belongs to its class. With no model, its closeness, where 1 is typical
    sureness: float = 0.0  # of the issue, for ordering
    reason: str = ""
    sense: str = ""  # of its class
    group: str = ""  # names the wrong pictures of its class that show one thing: "juice"
    split: str = ""
    original: str | None = None  # the file that it is a copy of
    lines: tuple[Line, ...] = field(default=(), compare=False)
    depth: int | None = None  # which of its folders below the root is its class's
    decided: bool = False  # by the user

    @property
    def home(self) -> str | None:
        """Its class in the cleaned copy, or None if it is left out."""
        return self.suggested if self.issue == Issue.MISLABELLED else None if self.issue else self.label

    def as_json(self) -> dict[str, Any]:
        found = {"issue": self.issue and str(self.issue), "suggested": self.suggested, "score": round(self.score, 4)}
        more = {"reason": self.reason or None, "duplicate_of": self.original, "split": self.split or None}
        more["group"] = self.group or None
        return {"file": self.hit.file, "label": self.label, **found, **more}


@dataclass(frozen=True, eq=False)
class Findings:
    source: str
    rows: tuple[Row, ...]
    features: Floats  # (rows, d), with NaN for a file that could not be read
    notes: tuple[str, ...]  # the warnings that no decision changes
    form: Form | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        before = {(row.split, row.label): row.depth for row in self.rows if row.label and row.hit.location}
        emptied = before.keys() - {(row.split, row.home) for row in self.rows}
        if not emptied:
            return self.notes
        names = listed(sorted(f"{label} in {split}" if split else label for split, label in emptied))
        folders = (
            " An empty folder stays, so that the classes keep their numbers. torchvision's ImageFolder then needs"
            " allow_empty=True."
        ) * (not self.form or any(before[each] is not None for each in emptied))
        return (*self.notes, f"The cleaned copy has no picture left of {names}.{folders}")

    @cached_property
    def senses(self) -> dict[str, dict[str, list[Row]]]:
        """For each class, the pictures of each of its senses. Most have one."""
        senses: dict[str, dict[str, list[Row]]] = {row.label: {} for row in self.rows if row.label}
        for row in self.rows:
            if row.sense:
                senses[row.label].setdefault(row.sense, []).append(row)
        return {label: dict(sorted(some.items(), key=lambda each: -len(each[1]))) for label, some in senses.items()}

    @property
    def summary(self) -> str:
        counts, split = Counter(row.issue for row in self.rows), sum(len(some) > 1 for some in self.senses.values())
        titles = TITLES | ({Issue.DUPLICATE: "Near duplicate"} if counts[Issue.DUPLICATE] == 1 else {})
        parts = [f"{counts[issue]:,} {title.lower()}" for issue, title in titles.items() if counts[issue]]
        classes = f"{len(self.senses)} class{'es' * (len(self.senses) != 1)}"
        hidden = f" {split} {'class hides' if split == 1 else 'classes hide'} more than one sense." if split else ""
        return f"Of {len(self.rows):,} files in {classes}: {', '.join(parts) or 'no fault found'}.{hidden}"

    @property
    def groups(self) -> dict[str, list[Row]]:
        """The wrong pictures that show one thing, under a title such as "12 in orange seem to show juice"."""
        groups = defaultdict(list)
        for row in self.rows:
            if row.group and row.issue in (Issue.MISLABELLED, Issue.OUTLIER):
                groups[row.label, row.group].append(row)
        ranked = sorted(groups.items(), key=lambda each: -len(each[1]))
        return {
            f"{len(rows):,} in {label} seem{'s' * (len(rows) == 1)} to show {name}": rows
            for (label, name), rows in ranked
        }

    def surest(self, issue: Issue) -> list[Row]:
        return sorted((row for row in self.rows if row.issue == issue), key=lambda row: -row.sureness)

    def reviewed(self, decisions: Iterable[Correction]) -> "Findings":
        """With the user's word on files: the class to keep each in, or none."""
        # Earlier releases stored a folder's name with spaces for its underscores.
        spelt = {class_key(label): label for label in self.senses} | {label: label for label in self.senses}
        homes = {each.target: spelt.get(each.value, spelt.get(class_key(each.value), each.value)) for each in decisions}
        rows = tuple(
            _decided(row, homes[row.hit.file]) if row.picture and row.hit.file in homes else row for row in self.rows
        )
        return replace(self, rows=_with_their_copies(self.rows, rows)) if homes else self

    def as_json(self) -> dict[str, Any]:
        classes = [
            {
                "label": label,
                "senses": [{"name": name, "files": [row.hit.file for row in rows]} for name, rows in some.items()],
            }
            for label, some in self.senses.items()
        ]
        return {"pictures": [row.as_json() for row in self.rows], "classes": classes, "warnings": list(self.warnings)}


def _with_their_copies(before: tuple[Row, ...], after: tuple[Row, ...]) -> tuple[Row, ...]:
    """The copies of a picture that the user dropped go with it, and say so."""
    dropped = {
        new.hit.file for old, new in zip(before, after, strict=True) if old.home is not None and new.home is None
    }
    return tuple(
        replace(row, reason=f"{row.reason}, which you dropped") if row.original in dropped else row for row in after
    )


def _decided(row: Row, home: str) -> Row:
    row = replace(row, suggested=None, original=None, group="", sureness=-1, decided=True)
    if home == (row.label or NO_CLASS):
        return replace(row, issue=None, reason="you kept it")
    if home:
        return replace(row, issue=Issue.MISLABELLED, suggested=home, sense="", reason=f"you moved it to {home}")
    return replace(row, issue=Issue.OUTLIER, sense="", reason="you dropped it")
