"""Fixes one keyword's senses and labelled pictures, while an experiment varies something else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from visdis.corpus.labels import given_labels
from visdis.errors import VisdisError
from visdis.evaluation.accuracy import Accuracy, labelled_accuracy
from visdis.model.evaluate import MIN_PICTURES_PER_LABEL
from visdis.pipeline import Pipeline
from visdis.pipeline.stages import Stages
from visdis.pipeline.steps.collect import admit_pictures
from visdis.types import Bag, Picture, Prediction, QueryAnalysis, Request, Selection, unique


@dataclass(frozen=True)
class ExperimentSetup:
    """The senses and test pictures that all the arms of an experiment share."""

    pipeline: Pipeline
    request: Request
    analysis: QueryAnalysis
    selection: Selection

    @classmethod
    def of(cls, pipeline: Pipeline, request: Request) -> "ExperimentSetup":
        """Set up with the senses that the request gives, or else with those that its settings find."""
        request = request.but(collect=0)
        stages = Stages(pipeline, request)
        analysis = stages.analysis
        if analysis.missing:
            raise VisdisError(f"An experiment needs the whole search. {' '.join(analysis.missing)}")
        if not analysis.scored_labels:
            raise VisdisError(
                f"An experiment needs labelled pictures of “{request.keyword}”, {MIN_PICTURES_PER_LABEL} or more of "
                "each of two senses. Give them with --labels, or label some of its results in the app."
            )
        selection = stages.selection
        if not request.senses:  # a run drops the senses that cleaning leaves too small
            selection = pipeline.learn_senses(request, analysis).selection
        if not selection.bags:
            raise VisdisError(f"{selection.explanation} Or give the senses.")
        return cls(pipeline, request, analysis, selection)

    @property
    def bags(self) -> tuple[Bag, ...]:
        return self.selection.bags

    def score(self, answers: Sequence[str | None]) -> Accuracy:
        """Return the ACA of a baseline's answers, which are a sense's name for each labelled picture."""
        predictions = []
        for picture, name in zip(self.analysis.tests, answers, strict=True):
            predictions.append(Prediction(picture, sense=name, nearest=name, score=0.0, box=None))
        return labelled_accuracy(self.analysis, predictions, len(self.bags))

    def train(self, request: Request) -> Accuracy:
        """Train SGN and DMIL on the same bags with the request's settings, and return their ACA."""
        return self._trial(request, self.analysis, self.bags)

    def refetch(self, request: Request, bags: Sequence[Bag]) -> tuple[Accuracy, QueryAnalysis]:
        """Fetch the bags' queries with the request's source, size and backbone. Return the ACA and the analysis."""
        queries = tuple(chain.from_iterable(bag.searched for bag in bags))
        analysis = self.pipeline.analyse(replace(request, senses=queries))
        found = {query.text: query.found for query in analysis.top}
        pool = {picture.id: picture for picture in chain(analysis.results, *found.values())}
        filled = []
        for bag in bags:
            pictures: list[Picture] = []
            for query in bag.searched:
                pictures += found.get(query, ())
            for picture in bag.pictures:
                if picture.query == request.keyword and picture.id in pool:  # one of the keyword's own results
                    pictures.append(picture)
            filled.append(replace(bag, pictures=unique(pictures)))
        # Another source knows nothing of these labels, and may well hold the same pictures.
        # Those that are results of both searches are cross-validated, and the others are taken out.
        cross_validated = self.analysis.cross_validated & analysis.cross_validated
        labels = tuple(label for label in self.analysis.labels if label[0].id not in cross_validated)
        new = list(pool.values())
        opened = self.pipeline.open(request)
        filled, _ = admit_pictures(opened.loader, opened.features, labels, filled, new, self.selection.placed)
        filled = [bag for bag in filled if bag.pictures]
        return self._trial(request, analysis, filled), analysis

    def cleaned(self, bags: Sequence[Bag]) -> list[Bag]:
        """Return the bags with only the pictures that a run would keep."""
        result = self.pipeline.learn(self.request, self.analysis, replace(self.selection, bags=tuple(bags)))
        cleaned = []
        for bag, sense in zip(bags, result.senses, strict=True):
            kept = tuple(member.picture for member in sense.kept)
            cleaned.append(replace(bag, pictures=kept))
        return cleaned

    def _trial(self, request: Request, analysis: QueryAnalysis, bags: Sequence[Bag]) -> Accuracy:
        predictions = self.pipeline.trial(request, analysis, bags, self.analysis.tests)
        return labelled_accuracy(self.analysis, predictions, len(bags))


def with_labelled_senses(pipeline: Pipeline, request: Request) -> Request:
    """Return the request with the labels' names as its senses, as in the paper's table 1."""
    labels = given_labels(request, pipeline.source(request.source), pipeline.options)
    return replace(request, senses=tuple(sorted({label.sense for label in labels})))


def with_noise(bags: Sequence[Bag], rate: float, seed: int) -> list[Bag]:
    """Return the bags with a share `rate` of their pictures replaced by other senses', if those have enough."""
    rng = np.random.default_rng(seed)
    shuffled = []
    positions = []  # of each picture in its shuffled bag, from 0 to 1
    for bag in bags:
        pictures = [bag.pictures[index] for index in rng.permutation(len(bag.pictures))]
        shuffled.append(pictures)
        for index, picture in enumerate(pictures):
            positions.append((index / len(pictures), picture))
    # Each bag gives up its first pictures. Those are handed out first, so that few are in two bags at once.
    positions.sort(key=lambda pair: pair[0])
    available = unique(picture for _, picture in positions)
    noisy = []
    for bag, pictures in zip(bags, shuffled, strict=True):
        own_ids = {picture.id for picture in pictures}
        foreign = [picture for picture in available if picture.id not in own_ids]
        outliers = foreign[: round(rate * len(pictures))]
        noisy.append(replace(bag, pictures=(*pictures[len(outliers) :], *outliers)))
    return noisy
