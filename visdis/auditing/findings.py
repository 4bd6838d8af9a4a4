"""What an audit says about each file."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from visdis.model.arrays import Floats
from visdis.sources.files.ranked import listed
from visdis.sources.files.tables import Table
from visdis.types import Hit

KEYWORD = "(audit)"  # under which the store keeps an audit's pictures and the user's decisions


class Issue(StrEnum):
    """What can be wrong with a file. These strings are published in the JSON."""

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
    """A row of one of the set's tables, or the sidecar file beside a picture."""

    table: Path
    number: int
    cells: Mapping[str, str]  # by heading, without those that name its picture and its split
    file: str = ""  # what it calls its picture


@dataclass(frozen=True)
class Form:
    """How a set is laid out on disk, which its cleaned copy repeats."""

    root: Path
    files: tuple[Path, ...]
    tables: Mapping[Path, Table] = field(default_factory=dict)
    is_whole_folder: bool = False  # the set is all of the root, and not just a table in it
    stated_in: tuple[str, ...] = ()  # the columns, folders or names that hold the classes


@dataclass(frozen=True)
class Row:
    """One file of a labelled set, and what was found about it."""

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
    def cleaned_label(self) -> str | None:
        """Its class in the cleaned copy, or None if it is left out."""
        if self.issue == Issue.MISLABELLED:
            return self.suggested
        return None if self.issue else self.label

    def as_json(self) -> dict[str, Any]:
        return {
            "file": self.hit.file,
            "label": self.label,
            "issue": str(self.issue) if self.issue else None,
            "suggested": self.suggested,
            "score": round(self.score, 4),
            "reason": self.reason or None,
            "duplicate_of": self.original,
            "split": self.split or None,
            "group": self.group or None,
        }


@dataclass(frozen=True, eq=False)
class Findings:
    """The result of an audit."""

    source: str
    rows: tuple[Row, ...]
    features: Floats  # (rows, d), with NaN for a file that could not be read
    notes: tuple[str, ...]  # the warnings that no decision changes
    form: Form | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        """The notes, and one more if cleaning empties a class."""
        emptied = self._emptied_rows()
        if not emptied:
            return self.notes
        names = set()
        for row in emptied:
            names.add(f"{row.label} in {row.split}" if row.split else row.label)
        warning = f"The cleaned copy has no picture left of {listed(sorted(names))}."
        if not self.form or any(row.depth is not None for row in emptied):
            warning += (
                " An empty folder stays, so that the classes keep their numbers. torchvision's ImageFolder then needs"
                " allow_empty=True."
            )
        return (*self.notes, warning)

    def _emptied_rows(self) -> list[Row]:
        """Return the rows of each class that keeps no picture in their split."""
        kept = {(row.split, row.cleaned_label) for row in self.rows}
        # A table's row for a missing file lies in no split's folder, so any split keeps its class from being empty.
        kept |= {("", row.cleaned_label) for row in self.rows}
        return [row for row in self.rows if row.label and row.hit.location and (row.split, row.label) not in kept]

    @cached_property
    def senses(self) -> dict[str, dict[str, list[Row]]]:
        """For each class, the pictures of each of its senses, the largest first. Most classes have one."""
        senses: dict[str, dict[str, list[Row]]] = {row.label: {} for row in self.rows if row.label}
        for row in self.rows:
            if row.sense:
                senses[row.label].setdefault(row.sense, []).append(row)
        return {label: _largest_first(by_name) for label, by_name in senses.items()}

    @property
    def hidden_senses(self) -> dict[str, dict[str, list[Row]]]:
        """`senses`, for the classes that have more than one."""
        return {label: by_name for label, by_name in self.senses.items() if len(by_name) > 1}

    @property
    def summary(self) -> str:
        """The findings in a sentence or two."""
        counts = Counter(row.issue for row in self.rows)
        faults = []
        for issue, title in TITLES.items():
            if counts[issue] == 1 and issue == Issue.DUPLICATE:
                faults.append("1 near duplicate")
            elif counts[issue]:
                faults.append(f"{counts[issue]:,} {title.lower()}")
        found = ", ".join(faults) or "no fault found"
        summary = f"Of {len(self.rows):,} files in {count_classes(len(self.senses))}: {found}."
        hiding = len(self.hidden_senses)
        if hiding:
            summary += f" {count_classes(hiding)} {'hides' if hiding == 1 else 'hide'} more than one sense."
        return summary

    @property
    def groups(self) -> dict[str, list[Row]]:
        """The wrong pictures that show one thing, under a title such as "12 in orange seem to show juice"."""
        by_name = defaultdict(list)
        for row in self.rows:
            if row.group and row.issue in (Issue.MISLABELLED, Issue.OUTLIER):
                by_name[row.label, row.group].append(row)
        by_title = {}
        for (label, name), rows in by_name.items():
            verb = "seems" if len(rows) == 1 else "seem"
            by_title[f"{len(rows):,} in {label} {verb} to show {name}"] = rows
        return _largest_first(by_title)

    def surest(self, issue: Issue) -> list[Row]:
        """Return the rows that have an issue, the surest first."""
        return sorted((row for row in self.rows if row.issue == issue), key=lambda row: -row.sureness)

    def as_json(self) -> dict[str, Any]:
        classes = []
        for label, by_name in self.senses.items():
            senses = []
            for name, rows in by_name.items():
                senses.append({"name": name, "files": [row.hit.file for row in rows]})
            classes.append({"label": label, "senses": senses})
        return {"pictures": [row.as_json() for row in self.rows], "classes": classes, "warnings": list(self.warnings)}


def count_classes(count: int) -> str:
    return "1 class" if count == 1 else f"{count} classes"


def _largest_first(rows_by_name: Mapping[str, list[Row]]) -> dict[str, list[Row]]:
    return dict(sorted(rows_by_name.items(), key=lambda item: -len(item[1])))
