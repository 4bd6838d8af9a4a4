"""One keyword's senses and labelled pictures, held still while an experiment varies something else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from visdis.errors import VisdisError
from visdis.evaluation.accuracy import Accuracy, labelled_accuracy
from visdis.model import Bag, Picture, Verdict
from visdis.pipeline import Pipeline
from visdis.request import Request
from visdis.steps.corrections import correct_pictures, unique
from visdis.survey import Index, Selection, Survey


@dataclass(frozen=True)
class Bench:
    pipeline: Pipeline
    request: Request
    survey: Survey
    selection: Selection

    @classmethod
    def of(cls, pipeline: Pipeline, request: Request) -> "Bench":
        """With the request's senses, or else those that its settings find."""
        request = request.but(collect=0)
        survey = pipeline.survey(request)
        if not survey.labels:
            raise VisdisError(
                f"An experiment needs labelled pictures of “{request.keyword}”. Give them with --labels, "
                "or label some of its results in the app."
            )
        selection = pipeline.select(request, survey)
        if not selection.bags:
            raise VisdisError(f"{selection.explanation} Or give the senses.")
        return cls(pipeline, request, survey, selection)

    @property
    def bags(self) -> tuple[Bag, ...]:
        return self.selection.bags

    @property
    def tests(self) -> list[Picture]:
        return [picture for picture, _ in self.survey.labels]

    def searched(self, bag: Bag) -> list[str]:
        """The queries behind a bag. A group of results has none."""
        return [query.text for query in self.survey.top if query.text in bag.queries]

    def score(self, answers: Sequence[str | None]) -> Accuracy:
        """ACA of a sense's name for each labelled picture."""
        verdicts = [Verdict(test, name, name, 0.0, None) for test, name in zip(self.tests, answers, strict=True)]
        return labelled_accuracy(self.survey, verdicts, len(self.bags))

    def train(self, request: Request) -> Accuracy:
        """SGN and DMIL on the same bags, with other settings."""
        return self._trial(request, self.survey, self.bags)

    def refetch(self, request: Request, bags: Sequence[Bag]) -> tuple[Accuracy, Survey]:
        """SGN and DMIL on what the bags' queries bring from another source, at another depth or to another backbone."""
        queries = tuple(query for bag in bags for query in self.searched(bag))
        survey = self.pipeline.survey(replace(request, senses=queries))
        found = {query.text: query.pictures for query in survey.top}
        pool = {picture.id: picture for picture in chain(survey.results, *found.values())}
        filled = []
        for bag in bags:
            fetched = unique(picture for query in bag.queries for picture in found.get(query, ()))
            filled.append(replace(bag, pictures=fetched or tuple(p for p in bag.pictures if p.id in pool)))
        # Another source knows nothing of these labels, and may well hold the same pictures.
        pictures = [*self.tests, *pool.values()]
        index = Index.of(pictures, self.pipeline.store.computed.vectors(survey.model, (p.id for p in pictures)))
        held_out = set(index.rows(self.tests))
        filled = [
            replace(bag, pictures=tuple(p for p in bag.pictures if index.row[p.id] not in held_out))
            for bag in correct_pictures(filled, pool, request.corrections)
        ]
        return self._trial(request, survey, [bag for bag in filled if bag.pictures]), survey

    def cleaned(self, bags: Sequence[Bag]) -> list[Bag]:
        """What a run would keep of these bags."""
        result = self.pipeline.learn(self.request, self.survey, replace(self.selection, bags=tuple(bags)))
        kept = (tuple(member.picture for member in sense.kept) for sense in result.senses)
        return [replace(bag, pictures=pictures) for bag, pictures in zip(bags, kept, strict=True)]

    def _trial(self, request: Request, survey: Survey, bags: Sequence[Bag]) -> Accuracy:
        return labelled_accuracy(self.survey, self.pipeline.trial(request, survey, bags, self.tests), len(bags))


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
        strangers = [picture for picture in on_offer if picture.id not in ids][: round(rate * len(own))]
        noisy.append(replace(bag, pictures=(*own[len(strangers) :], *strangers)))
    return noisy
