"""Collect more: page further through each sense's queries, and keep what the classifier accepts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from visdis.corpus.copies import index_of
from visdis.corpus.features import FeatureStore
from visdis.corpus.labels import without_labelled
from visdis.corpus.loader import PictureLoader
from visdis.corpus.search import Searcher
from visdis.pipeline.corrections.edits import correct_pictures
from visdis.pipeline.steps.clean import clean, predict
from visdis.pipeline.steps.filters import filtered
from visdis.types import Bag, Index, Labels, Picture, Prediction, Result, Sense, unique

_LEAST_STRIDE = 20
_DEEPEST = 10  # times the goal: a query that yields less than a tenth is as good as dry


@dataclass(frozen=True)
class Collector:
    searcher: Searcher
    loader: PictureLoader
    features: FeatureStore
    result: Result
    predictions: dict[str, Prediction] = field(default_factory=dict)  # by picture id, which grows with the senses

    def collect(self) -> Result:
        """The result with each sense grown until it keeps enough, or with a note that its source ran dry first."""
        request, bags = self.result.request, list(self.result.selection.bags)
        searches, goal = [self._searches(bag) for bag in bags], request.params.collect
        depths: dict[str, int] = {}
        dry: set[str] = set()
        while True:
            senses = self._sift(bags)
            short = {i: goal - len(sense.kept) for i, sense in enumerate(senses) if len(sense.kept) < goal}
            queries = {i: {*searches[i], *self._keyword_if_in_results(bags[i])} - dry for i in short}
            if self.loader.missing():  # the source may not be dry, and paging on would only pile up failures
                return self._grown(senses)
            if not any(queries.values()):
                return self._grown(senses, [_note(bags[i], goal - lack, goal) for i, lack in short.items()])
            found: dict[str, tuple[Picture, ...]] = {}
            for i, query in [(at, text) for at in short for text in sorted(queries[at])]:
                if query not in found:
                    start = depths.get(query, self.searcher.depth(request) if query in searches[i] else 0)
                    depths[query] = start + max(_LEAST_STRIDE, short[i] // len(queries[i]))
                    hits = self.searcher.search([query], depths[query])[query]
                    self.loader.load(hits[start:], "Collecting more")
                    found[query] = self.loader.pictures(hits[start:], query)
                    if len(hits) < depths[query] or depths[query] > request.params.pictures + _DEEPEST * goal:
                        dry.add(query)
                bags[i] = replace(bags[i], pictures=unique((*bags[i].pictures, *found[query])))

    def fetch_deferred(self) -> Result:
        """The result with all the pictures of its senses' queries, of which the analysis saw only the first."""
        searches = {bag: self._searches(bag) for bag in self.result.selection.bags}
        hits = self.searcher.search(list(chain(*searches.values())), self.result.request.params.pictures)
        self.loader.load(chain(*hits.values()), "Fetching the rest of the senses' pictures")
        rest = {bag: [self.loader.pictures(hits[query], query) for query in some] for bag, some in searches.items()}
        return self._grown(self._sift([replace(bag, pictures=unique(chain(bag.pictures, *rest[bag]))) for bag in rest]))

    def _searches(self, bag: Bag) -> list[str]:
        added = (query.searches for query in self.result.analysis.top if query.gathered and query.text in bag.queries)
        return [*bag.searched, *chain(*added)]

    def _keyword_if_in_results(self, bag: Bag) -> list[str]:
        """Return the keyword as one more query, if the bag takes pictures from its results."""
        takes_results = any(query.results for query in self.result.analysis.top if query.text in bag.queries)
        return [self.result.request.keyword] if takes_results else []

    def _sift(self, bags: Sequence[Bag]) -> tuple[Sense, ...]:
        result, placed = self.result, self.result.selection.placed
        pool = [picture for bag in bags for picture in bag.pictures]
        new = (picture for picture in pool if picture.id not in self.predictions)
        predicted = predict(self.features, result.analysis, result.classifier, new)
        self.predictions.update(filtered(result.request, self.loader, self.features, predicted))
        bags, index = admit_pictures(self.loader, self.features, result.analysis.held_out, bags, pool, placed)
        return clean(self.loader, bags, self.predictions, index, placed)

    def _grown(self, senses: tuple[Sense, ...], notes: Sequence[str] = ()) -> Result:
        result = self.result
        skipped = tuple(dict.fromkeys((*result.skipped, *self.loader.skipped())))
        missing = (*result.missing, *self.loader.missing())
        return replace(result, senses=senses, skipped=skipped, notes=(*result.notes, *notes), missing=missing)


def admit_pictures(
    loader: PictureLoader,
    features: FeatureStore,
    labels: Labels,
    bags: Sequence[Bag],
    pool: Sequence[Picture],
    placed: Mapping[str, str | None],
) -> tuple[list[Bag], Index]:
    """Bags of pictures that the analysis did not see, with the user's moves made and the labelled pictures out."""
    pictures = [*(picture for picture, _ in labels), *pool]
    index = index_of(loader, pictures, features.vectors([picture.id for picture in pictures]))
    bags = correct_pictures(bags, {picture.id: picture for picture in pool}, placed)
    return [replace(bag, pictures=without_labelled(bag.pictures, labels, index)) for bag in bags], index


def _note(bag: Bag, kept: int, goal: int) -> str:
    return f"The source ran dry for {bag.name} at {kept} of {goal} pictures."
