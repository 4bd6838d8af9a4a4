"""Collect more: page further through each sense's queries, and keep what the classifier accepts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from visdis.pipeline.clean import clean, predict
from visdis.pipeline.corrections import correct_pictures, unique
from visdis.pipeline.evaluate import without_labelled
from visdis.pipeline.filters import filtered
from visdis.pipeline.support.context import RunContext
from visdis.types import Bag, Index, Labels, Picture, Prediction, QueryAnalysis, Result, Sense

_LEAST_STRIDE = 20
_DEEPEST = 10  # times the goal: a query that yields less than a tenth is as good as dry


def collect(context: RunContext, result: Result, predictions: dict[str, Prediction]) -> Result:
    """The result with its senses grown. `predictions` grows with them."""
    sift = partial(_sift, context, result, predictions)
    bags, notes = _grow(context, result.analysis, result.selection.bags, sift)
    return _grown(context, result, sift(bags), notes)


def fetch_deferred(context: RunContext, result: Result) -> Result:
    """The result with all the pictures of its senses' queries, of which the analysis saw only the first."""
    bags = result.selection.bags
    searches = [_searches(result.analysis, bag) for bag in bags]
    hits = context.search(list(chain(*searches)), context.request.params.pictures)
    context.load(chain(*hits.values()), "Fetching the rest of the senses' pictures")
    rest = (chain(*(context.loader().pictures(hits[query], query) for query in some)) for some in searches)
    grown = [replace(bag, pictures=unique((*bag.pictures, *more))) for bag, more in zip(bags, rest, strict=True)]
    return _grown(context, result, _sift(context, result, {}, grown), ())


def _searches(analysis: QueryAnalysis, bag: Bag) -> list[str]:
    return [*bag.searched, *(text for query in analysis.top if query.text in bag.queries for text in query.searches)]


def _sift(
    context: RunContext, result: Result, predictions: dict[str, Prediction], bags: Sequence[Bag]
) -> tuple[Sense, ...]:
    analysis, placed = result.analysis, result.selection.placed
    pool = [picture for bag in bags for picture in bag.pictures]
    new = predict(context, analysis, result.classifier, (p for p in pool if p.id not in predictions))
    predictions.update(filtered(context, new))
    bags, index = admit_pictures(context, analysis.held_out, bags, pool, placed)
    return clean(bags, predictions, index.row, placed)


def _grown(context: RunContext, result: Result, senses: tuple[Sense, ...], notes: Sequence[str]) -> Result:
    skipped = tuple(dict.fromkeys((*result.skipped, *context.skipped())))
    missing = (*result.missing, *context.missing())
    return replace(result, senses=senses, skipped=skipped, notes=(*result.notes, *notes), missing=missing)


def admit_pictures(
    context: RunContext,
    labels: Labels,
    bags: Sequence[Bag],
    pool: Sequence[Picture],
    placed: Mapping[str, str | None],
) -> tuple[list[Bag], Index]:
    """Bags of pictures that the analysis did not see, with the user's moves made and the labelled pictures out."""
    pictures = [*(picture for picture, _ in labels), *pool]
    index = Index.of(pictures, context.features.vectors([picture.id for picture in pictures]))
    bags = correct_pictures(bags, {picture.id: picture for picture in pool}, placed)
    return [replace(bag, pictures=without_labelled(bag.pictures, labels, index)) for bag in bags], index


def _grow(
    context: RunContext, analysis: QueryAnalysis, bags: Sequence[Bag], sift: Callable[[Sequence[Bag]], Sequence[Sense]]
) -> tuple[list[Bag], list[str]]:
    """The bags grown until `sift` keeps enough of each, and a note for each whose source ran dry first."""
    params = context.request.params
    bags, keyword, searches = list(bags), context.request.keyword, [_searches(analysis, bag) for bag in bags]
    depths: dict[str, int] = {}
    dry: set[str] = set()
    while True:
        short = {i: params.collect - len(s.kept) for i, s in enumerate(sift(bags)) if len(s.kept) < params.collect}
        # A group of results has no query but the keyword.
        queries = {i: {*searches[i], *[keyword] * (bags[i].queries != bags[i].searched)} - dry for i in short}
        if context.missing():  # the source may not be dry, and paging on would only pile up failures
            return bags, []
        if not any(queries.values()):
            return bags, [_note(bags[i], params.collect - lack, params.collect) for i, lack in short.items()]
        found: dict[str, tuple[Picture, ...]] = {}
        for i, lack in short.items():
            for query in sorted(queries[i]):
                if query not in found:
                    start = depths.get(query, context.depth if query in searches[i] else 0)
                    depths[query] = start + max(_LEAST_STRIDE, lack // len(queries[i]))
                    hits = context.search([query], depths[query])[query]
                    found[query] = tuple(replace(p, query=query) for p in context.load(hits[start:], "Collecting more"))
                    if len(hits) < depths[query] or depths[query] > params.pictures + _DEEPEST * params.collect:
                        dry.add(query)
                bags[i] = replace(bags[i], pictures=unique((*bags[i].pictures, *found[query])))


def _note(bag: Bag, kept: int, goal: int) -> str:
    return f"The source ran dry for {bag.name} at {kept} of {goal} pictures."
