"""A finished run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from visdis.model.distinguish import distinctness
from visdis.types.analysis import QueryAnalysis
from visdis.types.classifier import Classifier
from visdis.types.picture import Skipped
from visdis.types.request import Request
from visdis.types.sense import Bag, Detection, Member, Prediction, Selection, Sense


@dataclass(frozen=True, eq=False)
class Result:
    """The senses of a keyword with their cleaned pictures, and the classifier that sorts others into them."""

    request: Request
    analysis: QueryAnalysis
    selection: Selection
    classifier: Classifier | None  # None when no sense was found
    senses: tuple[Sense, ...]
    results: tuple[Prediction, ...]  # on the keyword's own results, with the user's corrections
    tests: tuple[Prediction, ...]  # on `analysis.labels`, in their order, and never corrected
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]  # what was left out or guessed
    missing: tuple[str, ...]  # sentences on what failed for a temporary reason
    steering: tuple[str, ...] = ()  # a sentence on what each of the user's definitions, filters and answers did

    @property
    def complete(self) -> bool:
        return not self.missing

    @property
    def warnings(self) -> tuple[str, ...]:
        """The notes, after one that says if the result is incomplete."""
        notice = f"This result is incomplete. {' '.join(self.missing)} Run again to fetch what is missing."
        return (notice, *self.notes) if self.missing else self.notes

    @property
    def doubts(self) -> tuple[str, ...]:
        """Sentences on how far the senses can be trusted."""
        unexplained = sum(not (prediction.sense or prediction.barred) for prediction in self.results)
        if not self.senses or 2 * unexplained <= len(self.results):
            return self.selection.notes
        junk = (
            f"Most of these results ({unexplained / len(self.results):.0%}) show no sense of “{self.request.keyword}”."
        )
        return (junk, *self.selection.notes)

    @property
    def names(self) -> list[str]:
        return [sense.name for sense in self.senses]

    def share(self, sense: str | None) -> float:
        """Return a sense's share of the keyword's results. None is "none of these"."""
        return sum(prediction.sense == sense for prediction in self.results) / max(len(self.results), 1)

    @property
    def percentages(self) -> dict[str | None, int]:
        """The shares, rounded so that they add up to 100."""
        exact = {name: 100 * self.share(name) for name in (*self.names, None)}
        remainders = {name: share % 1 for name, share in exact.items()}
        largest_first = sorted(remainders, key=lambda name: -remainders[name])
        raised = largest_first[: round(sum(remainders.values()))]
        return {name: int(share) + (name in raised) for name, share in exact.items()}

    def working(self) -> dict[str, Any]:
        """Return every candidate's θ and outcome, and then φ, ρ and D of the compared ones, in the same order."""
        evidence, params = self.analysis.evidence, self.request.params
        queries = [
            {
                "query": outcome.query.text,
                "source": ", ".join(outcome.query.origins),
                "theta": outcome.query.theta,
                "compared": index < len(evidence.theta),
                "status": outcome.status.value,
                "sense": outcome.sense,
                "reason": outcome.reason,
            }
            for index, outcome in enumerate(self.selection.outcomes)
        ]
        return {
            "queries": queries,
            "relevance": self.analysis.method.relevance(evidence).tolist(),
            "rho": evidence.rho.tolist(),
            "distinctness": distinctness(evidence.rho, params.alpha, params.beta).tolist(),
        }

    def as_json(self) -> dict[str, Any]:
        """Return what `visdis run --json` prints."""
        senses = []
        for sense, bag in zip(self.senses, self.selection.bags, strict=True):
            senses.append(_sense_json(sense, bag, self.share(sense.name)))
        return {
            "keyword": self.request.keyword,
            "source": self.analysis.snapshot.source,
            "explanation": self.selection.explanation,
            "doubts": list(self.doubts),
            "steering": list(self.steering),
            "complete": self.complete,
            "read_as": self.analysis.reading or None,
            "senses": senses,
            "absent": self.selection.absent,
            **self.working(),
            "results": [_result_json(prediction) for prediction in self.results],
            "classified": [],
            "skipped": [vars(each) for each in self.skipped],
            "warnings": list(self.warnings),
        }


def prediction_json(prediction: Prediction, senses: Sequence[str]) -> dict[str, Any]:
    """Return the JSON of a classified picture."""
    box = list(prediction.box) if prediction.box else None
    return {
        "file": prediction.picture.hit.file,
        "sense": prediction.sense,
        "nearest": prediction.nearest,
        "score": prediction.score,
        "probabilities": dict(zip(senses, prediction.scores, strict=True)),
        "box": box,
    } | boxes_json(prediction.boxes)


def boxes_json(boxes: Sequence[Detection]) -> dict[str, Any]:
    """Return the JSON of the detector's boxes, which is empty where it has not run."""
    listed = [{"box": list(each.box), "confidence": each.confidence} for each in boxes]
    return {"box": listed[0]["box"], "boxes": listed} if listed else {}


def _sense_json(sense: Sense, bag: Bag, share: float) -> dict[str, Any]:
    return {
        "id": sense.id,
        "query": sense.name,
        "aliases": list(sense.aliases),
        "share": round(share, 4),
        "confidence": round(bag.confidence, 2),
        "other_names": list(bag.other_names),
        "parts": [subcluster.name for subcluster in bag.subclusters],
        "images": [_member_json(member) for member in sense.members],
    }


def _result_json(prediction: Prediction) -> dict[str, Any]:
    entry = {"file": prediction.picture.hit.file, "sense": prediction.sense}
    if prediction.barred and not prediction.sense:
        entry["reason"] = prediction.barred
    return entry


def _member_json(member: Member) -> dict[str, Any]:
    file, reason = member.picture.hit.file, member.reason or None
    return {"file": file, "kept": member.kept, "score": member.score, "box": list(member.box), "reason": reason}
