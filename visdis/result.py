"""A finished run."""

from dataclasses import dataclass
from typing import Any

from visdis.classifier import Classifier
from visdis.model import Member, Sense, Skipped, Verdict
from visdis.request import Request
from visdis.survey import Selection, Survey


@dataclass(frozen=True, eq=False)
class Result:
    request: Request
    survey: Survey
    selection: Selection
    classifier: Classifier | None  # None when no sense was found
    senses: tuple[Sense, ...]
    results: tuple[Verdict, ...]  # on the keyword's own results, with the user's corrections
    tests: tuple[Verdict, ...]  # on `survey.labels`, in their order, and never corrected
    skipped: tuple[Skipped, ...]
    warnings: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [sense.name for sense in self.senses]

    def share(self, sense: str | None) -> float:
        """Of the keyword's results. None is "none of these"."""
        return sum(verdict.sense == sense for verdict in self.results) / max(len(self.results), 1)

    def as_json(self) -> dict[str, Any]:
        return {
            "keyword": self.request.keyword,
            "source": self.survey.snapshot.source,
            "explanation": self.selection.explanation,
            "senses": [
                {
                    "query": sense.name,
                    "aliases": list(sense.aliases),
                    "share": round(self.share(sense.name), 4),
                    "images": [_member_json(member) for member in sense.members],
                }
                for sense in self.senses
            ],
            "results": [{"file": verdict.picture.hit.file, "sense": verdict.sense} for verdict in self.results],
            "classified": [],
            "skipped": [vars(each) for each in self.skipped],
            "warnings": list(self.warnings),
        }


def verdict_json(verdict: Verdict) -> dict[str, Any]:
    box = list(verdict.box) if verdict.box else None
    return {
        "file": verdict.picture.hit.file,
        "sense": verdict.sense,
        "nearest": verdict.nearest,
        "score": verdict.score,
        "box": box,
    }


def _member_json(member: Member) -> dict[str, Any]:
    file, reason = member.picture.hit.file, member.reason or None
    return {"file": file, "kept": member.kept, "score": member.score, "box": list(member.box), "reason": reason}
