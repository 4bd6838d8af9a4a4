"""Collect more: page further through each sense's queries, and keep what the classifier accepts."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from visdis.model import Bag, Picture, Sense
from visdis.steps.corrections import unique
from visdis.steps.harvest import Harvest
from visdis.survey import Survey

_LEAST_STRIDE = 20
_DEEPEST = 10  # times the goal: a query that yields less than a tenth is as good as dry


def collect(
    harvest: Harvest, survey: Survey, bags: Sequence[Bag], sift: Callable[[Sequence[Bag]], Sequence[Sense]]
) -> tuple[list[Bag], list[str]]:
    """The bags grown until `sift` keeps enough of each, and a note for each whose source ran dry first."""
    params = harvest.request.params
    searchable = {query.text for query in survey.top}
    bags = list(bags)
    depths: dict[str, int] = {}
    dry: set[str] = set()
    while True:
        short = {i: params.collect - len(s.kept) for i, s in enumerate(sift(bags)) if len(s.kept) < params.collect}
        # A group of results has no query but the keyword.
        queries = {i: {q if q in searchable else harvest.request.keyword for q in bags[i].queries} - dry for i in short}
        if not any(queries.values()):
            return bags, [_note(bags[i], params.collect - lack, params.collect) for i, lack in short.items()]
        found: dict[str, tuple[Picture, ...]] = {}
        for i, lack in short.items():
            for query in sorted(queries[i]):
                if query not in found:
                    start = depths.get(query, params.pictures if query in searchable else 0)
                    depths[query] = start + max(_LEAST_STRIDE, lack // len(queries[i]))
                    hits = harvest.search([query], depths[query])[query]
                    found[query] = tuple(replace(p, query=query) for p in harvest.load(hits[start:], "Collecting more"))
                    if len(hits) < depths[query] or depths[query] > params.pictures + _DEEPEST * params.collect:
                        dry.add(query)
                bags[i] = replace(bags[i], pictures=unique((*bags[i].pictures, *found[query])))


def _note(bag: Bag, kept: int, goal: int) -> str:
    return f"The source ran dry for {bag.name} at {kept} of {goal} pictures."
