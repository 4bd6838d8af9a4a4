"""What an audit says about each file."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

from visdis.method.arrays import Floats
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


@dataclass(frozen=True)
class Row:
    hit: Hit
    label: str
    picture: str = ""  # its id in the store
    issue: Issue | None = None
    suggested: str | None = None
    score: float = 0.0  # how well it fits its class, where 1 is typical
    sureness: float = 0.0  # of the issue, for ordering
    reason: str = ""
    sense: str = ""  # of its class
    split: str = ""
    original: str | None = None  # the file that it is a copy of

    @property
    def home(self) -> str | None:
        """Its class in the cleaned copy, or None if it is left out."""
        return self.suggested if self.issue == Issue.MISLABELLED else None if self.issue else self.label

    def as_json(self) -> dict[str, Any]:
        found = {"issue": self.issue and str(self.issue), "suggested": self.suggested, "score": round(self.score, 4)}
        more = {"reason": self.reason or None, "duplicate_of": self.original, "split": self.split or None}
        return {"file": self.hit.file, "label": self.label, **found, **more}


@dataclass(frozen=True, eq=False)
class Findings:
    source: str
    rows: tuple[Row, ...]
    features: Floats  # (rows, d), with NaN for a file that could not be read
    warnings: tuple[str, ...]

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

    def surest(self, issue: Issue) -> list[Row]:
        return sorted((row for row in self.rows if row.issue == issue), key=lambda row: -row.sureness)

    def reviewed(self, decisions: Iterable[Correction]) -> "Findings":
        """With the user's word on files: the class to keep each in, or none."""
        homes = {decision.target: decision.value for decision in decisions}
        rows = tuple(
            _decided(row, homes[row.hit.file]) if row.picture and row.hit.file in homes else row for row in self.rows
        )
        return replace(self, rows=rows) if homes else self

    def as_json(self) -> dict[str, Any]:
        classes = [
            {
                "label": label,
                "senses": [{"name": name, "files": [row.hit.file for row in rows]} for name, rows in some.items()],
            }
            for label, some in self.senses.items()
        ]
        return {"pictures": [row.as_json() for row in self.rows], "classes": classes, "warnings": list(self.warnings)}


def _decided(row: Row, home: str) -> Row:
    row = replace(row, suggested=None, original=None, sureness=-1)
    if home == (row.label or NO_CLASS):
        return replace(row, issue=None, reason="you kept it")
    if home:
        return replace(row, issue=Issue.MISLABELLED, suggested=home, sense="", reason=f"you moved it to {home}")
    return replace(row, issue=Issue.OUTLIER, sense="", reason="you dropped it")
