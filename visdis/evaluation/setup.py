"""One keyword's senses and labelled pictures, held still while an experiment varies something else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from visdis.errors import VisdisError
from visdis.evaluation.accuracy import Accuracy, labelled_accuracy
from visdis.model.evaluate import FEWEST_LABELLED
from visdis.pipeline import Pipeline, Stages
from visdis.pipeline.corrections.edits import unique
from visdis.pipeline.steps.collect import admit_pictures
from visdis.pipeline.steps.evaluate import given_labels, without_labelled
from visdis.types import Bag, Prediction, QueryAnalysis, Request, Selection


@dataclass(frozen=True)
class ExperimentSetup:
    pipeline: Pipeline
    request: Request
    analysis: QueryAnalysis
    selection: Selection

    @classmethod
    def of(cls, pipeline: Pipeline, request: Request) -> "ExperimentSetup":
        """With the request's senses, or else those that its settings find."""
        request = request.but(collect=0)
        stages = Stages(pipeline, request)
        analysis = stages.analysis
        if analysis.missing:
            raise VisdisError(f"An experiment needs the whole search. {' '.join(analysis.missing)}")
        if not analysis.scored_labels:
            raise VisdisError(
                f"An experiment needs labelled pictures of “{request.keyword}”, {FEWEST_LABELLED} or more of each of "
                "two senses. Give them with --labels, or label some of its results in the app."
            )
        selection = stages.selection
        if not selection.bags:
            raise VisdisError(f"{selection.explanation} Or give the senses.")
        # The baselines do not cross-validate, so no method may learn from a labelled picture.
        bags = [
            replace(b, pictures=without_labelled(b.pictures, analysis.labels, analysis.index)) for b in selection.bags
        ]
        if spent := [bag.name for bag in bags if not bag.pictures]:
            raise VisdisError(f"An experiment learns from unlabelled pictures, and {spent[0]} has none. Unlabel some.")
        return cls(pipeline, request, analysis, replace(selection, bags=tuple(bags)))

    @property
    def bags(self) -> tuple[Bag, ...]:
        return self.selection.bags

    def score(self, answers: Sequence[str | None]) -> Accuracy:
        """ACA of a sense's name for each labelled picture."""
        predictions = [
            Prediction(test, name, name, 0.0, None) for test, name in zip(self.analysis.tests, answers, strict=True)
        ]
        return labelled_accuracy(self.analysis, predictions, len(self.bags))

    def train(self, request: Request) -> Accuracy:
        """SGN and DMIL on the same bags, with other settings."""
        return self._trial(request, self.analysis, self.bags)

    def refetch(self, request: Request, bags: Sequence[Bag]) -> tuple[Accuracy, QueryAnalysis]:
        """SGN and DMIL on what the bags' queries bring from another source, at another depth or to another backbone."""
        queries = tuple(query for bag in bags for query in bag.searched)
        analysis = self.pipeline.analyse(replace(request, senses=queries))
        found = {query.text: query.found for query in analysis.top}
        pool = {picture.id: picture for picture in chain(analysis.results, *found.values())}
        filled = []
        for bag in bags:
            fetched = unique(picture for query in bag.searched for picture in found.get(query, ()))
            own = (p for p in bag.pictures if p.query == request.keyword and p.id in pool)  # from the results
            filled.append(replace(bag, pictures=unique((*fetched, *own))))
        # Another source knows nothing of these labels, and may well hold the same pictures.
        labels, new = self.analysis.labels, list(pool.values())
        context = self.pipeline.context(request)
        filled, _ = admit_pictures(context.loader, context.features, labels, filled, new, self.selection.placed)
        return self._trial(request, analysis, [bag for bag in filled if bag.pictures]), analysis

    def cleaned(self, bags: Sequence[Bag]) -> list[Bag]:
        """What a run would keep of these bags."""
        result = self.pipeline.learn(self.request, self.analysis, replace(self.selection, bags=tuple(bags)))
        kept = (tuple(member.picture for member in sense.kept) for sense in result.senses)
        return [replace(bag, pictures=pictures) for bag, pictures in zip(bags, kept, strict=True)]

    def _trial(self, request: Request, analysis: QueryAnalysis, bags: Sequence[Bag]) -> Accuracy:
        return labelled_accuracy(
            self.analysis, self.pipeline.trial(request, analysis, bags, self.analysis.tests), len(bags)
        )


def with_labelled_senses(pipeline: Pipeline, request: Request) -> Request:
    """As for the paper's table 1, the labels' names take the place of discovery and selection."""
    labels = given_labels(request, pipeline.source(request.source), pipeline.options)
    return replace(request, senses=tuple(sorted({label.sense for label in labels})))


def with_noise(bags: Sequence[Bag], rate: float, seed: int) -> list[Bag]:
    """Each bag with this share of its pictures exchanged for other senses', as far as those go round."""
    rng = np.random.default_rng(seed)
    shuffled = [[bag.pictures[i] for i in rng.permutation(len(bag.pictures))] for bag in bags]
    # Pictures that their own bag gives up come first, so that few are in two bags at once.
    places = [(place / len(own), picture) for own in shuffled for place, picture in enumerate(own)]
    on_offer = unique(picture for _, picture in sorted(places, key=lambda pair: pair[0]))
    noisy = []
    for bag, own in zip(bags, shuffled, strict=True):
        ids = {picture.id for picture in own}
        outliers = [picture for picture in on_offer if picture.id not in ids][: round(rate * len(own))]
        noisy.append(replace(bag, pictures=(*own[len(outliers) :], *outliers)))
    return noisy
