"""Collect more: page further through each sense's queries, and keep what the classifier accepts."""

from collections.abc import Iterable, Mapping, Sequence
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

_MIN_HITS_PER_ROUND = 20  # of each query
_MAX_HITS_PER_KEPT_PICTURE = 10  # a query that yields less is given up


@dataclass(frozen=True)
class Collector:
    """Adds pictures to the senses of a result, with the classifier that it already has."""

    searcher: Searcher
    loader: PictureLoader
    features: FeatureStore
    result: Result
    predictions: dict[str, Prediction] = field(default_factory=dict)  # by picture id, which grows with the senses

    def collect(self) -> Result:
        """Return the result with each sense grown until it keeps enough, or with a note that its source ran dry."""
        request, bags = self.result.request, list(self.result.selection.bags)
        goal = request.params.collect
        depths: dict[str, int] = {}  # by query, how many of its hits have been read
        exhausted: set[str] = set()
        while True:
            senses = self._clean(bags)
            if self.loader.missing():  # the source may have more, and paging on would only pile up failures
                return self._with_senses(senses)
            lacking = {}  # by the sense's number, how many more pictures it needs
            queries = {}
            for number, sense in enumerate(senses):
                if len(sense.kept) < goal:
                    lacking[number] = goal - len(sense.kept)
                    queries[number] = self._queries(bags[number]) - exhausted
            if not any(queries.values()):
                notes = [_ran_dry(bags[number], len(senses[number].kept), goal) for number in lacking]
                return self._with_senses(senses, notes)

            found: dict[str, tuple[Picture, ...]] = {}  # in this round, as senses can share a query
            for number, count in lacking.items():
                for query in sorted(queries[number]):
                    if query not in found:
                        first_depth = self.searcher.depth(request) if query in self._searches(bags[number]) else 0
                        start = depths.get(query, first_depth)
                        depths[query] = start + max(_MIN_HITS_PER_ROUND, count // len(queries[number]))
                        found[query], has_more = self._read_hits(query, start, depths[query])
                        if not has_more:
                            exhausted.add(query)
                    bags[number] = _with_pictures(bags[number], found[query])

    def fetch_deferred(self) -> Result:
        """Return the result with all the pictures of its senses' queries, of which the analysis had only the first."""
        bags = self.result.selection.bags
        queries = []
        for bag in bags:
            queries += self._searches(bag)
        hits = self.searcher.search(queries, self.result.request.params.pictures)
        self.loader.load(chain(*hits.values()), "Fetching the rest of the senses' pictures")
        grown = []
        for bag in bags:
            found = [self.loader.pictures(hits[query], query) for query in self._searches(bag)]
            grown.append(_with_pictures(bag, chain(*found)))
        return self._with_senses(self._clean(grown))

    def _read_hits(self, query: str, start: int, stop: int) -> tuple[tuple[Picture, ...], bool]:
        """Return the pictures at these ranks of a query's hits, and whether it is worth reading on."""
        params = self.result.request.params
        hits = self.searcher.search([query], stop)[query]
        self.loader.load(hits[start:], "Collecting more")
        max_depth = params.pictures + _MAX_HITS_PER_KEPT_PICTURE * params.collect
        return self.loader.pictures(hits[start:], query), len(hits) == stop and stop <= max_depth

    def _searches(self, bag: Bag) -> list[str]:
        """Return what the source was asked for a bag's pictures, with the searches for a sense that the user added."""
        searches = list(bag.searched)
        for query in self.result.analysis.top:
            if query.is_added and query.text in bag.queries:
                searches += query.searches
        return searches

    def _queries(self, bag: Bag) -> set[str]:
        """Return a bag's searches, and the keyword too if the bag takes pictures from its results."""
        queries = set(self._searches(bag))
        for query in self.result.analysis.top:
            if query.text in bag.queries and query.results:
                queries.add(self.result.request.keyword)
        return queries

    def _clean(self, bags: Sequence[Bag]) -> tuple[Sense, ...]:
        """Classify the bags' new pictures, and keep or drop every picture."""
        result, placed = self.result, self.result.selection.placed
        pool: list[Picture] = []
        for bag in bags:
            pool += bag.pictures
        new = [picture for picture in pool if picture.id not in self.predictions]
        predictions = predict(self.features, result.analysis, result.classifier, new)
        self.predictions.update(filtered(result.request, self.loader, self.features, predictions))
        bags, index = admit_pictures(self.loader, self.features, result.analysis.held_out, bags, pool, placed)
        return clean(self.loader, bags, self.predictions, index, placed)

    def _with_senses(self, senses: tuple[Sense, ...], notes: Sequence[str] = ()) -> Result:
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
    """Apply the user's moves to bags whose pictures the analysis lacks, and take the labelled pictures out.

    Return those bags, and an index of the labelled pictures and the pool.
    """
    pictures = [picture for picture, _ in labels]
    pictures += pool
    vectors = features.vectors([picture.id for picture in pictures])
    index = index_of(loader, pictures, vectors)
    pool_by_id = {picture.id: picture for picture in pool}
    admitted = []
    for bag in correct_pictures(bags, pool_by_id, placed):
        admitted.append(replace(bag, pictures=without_labelled(bag.pictures, labels, index)))
    return admitted, index


def _with_pictures(bag: Bag, pictures: Iterable[Picture]) -> Bag:
    return replace(bag, pictures=unique(chain(bag.pictures, pictures)))


def _ran_dry(bag: Bag, kept: int, goal: int) -> str:
    return f"The source ran dry for {bag.name} at {kept} of {goal} pictures."
