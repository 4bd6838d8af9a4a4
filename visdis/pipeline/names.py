"""Names the selected senses, and the parts that they split into."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import chain, count
from weakref import WeakKeyDictionary

import numpy as np

from visdis.method.arrays import Floats
from visdis.method.names import other, ranked_names
from visdis.method.weights import fitted
from visdis.sources.queries.mining import canonical
from visdis.types import QueryAnalysis

OFFERED = 5  # other names for a sense
_AS_WELL = 1.0  # log odds
_LEAST_SHARE = 0.25  # of the largest query of a sense, for another to name it: "polar bear" does not name all bears
# Most values of alpha cut the tree at the same forks, and naming is most of a selection's time.
_known: WeakKeyDictionary[QueryAnalysis, dict[Hashable, list[str]]] = WeakKeyDictionary()


def fitting_names(
    analysis: QueryAnalysis, own: Sequence[int], others: Sequence[Sequence[int]], insisted: Collection[str] = ()
) -> list[str]:
    """The best first. `own` and each of `others` are places in `analysis.top`."""
    # The text of one sense's query is the name of no other.
    barred = {query.text for place in chain(*others) if (query := analysis.top[place]).group is None}
    known, key = _known.setdefault(analysis, {}), (tuple(own), tuple(map(tuple, others)), frozenset(insisted))
    names = known.get(key) or known.setdefault(key, list(dict.fromkeys(_names(analysis, own, others, insisted))))
    return [name for name in names if name not in barred]


def first_free(names: Sequence[str], taken: Collection[str]) -> str:
    taken = set(map(str.casefold, taken))
    return next(name for name in chain(names, (f"{names[0]} ({n})" for n in count(2))) if name.casefold() not in taken)


def _names(
    analysis: QueryAnalysis, own: Sequence[int], others: Sequence[Sequence[int]], insisted: Collection[str]
) -> Iterator[str]:
    queries, meanings = [analysis.top[place] for place in own], analysis.meanings
    yield from (query.text for query in queries if canonical(query.text) in insisted)
    if meanings and len(scores := _scores(analysis, own)):
        texts, profile = meanings.phrases.texts[: len(meanings.phrases.own)], scores.mean(axis=0)
        if not others:
            yield texts[0]
        least = _LEAST_SHARE * max(len(query.pictures) for query in queries)
        sizes = {q.text: len(q.pictures) for q in queries if q.group is None and len(q.pictures) >= least}
        # What people search for is the plainest name, if it fits about as well as the bare keyword does.
        fits = {text: fit for text, fit in zip(texts, profile, strict=False) if fit >= profile[0] - _AS_WELL}
        yield from sorted(sizes.keys() & fits.keys(), key=lambda text: (-sizes[text], -fits[text]))
        rivals = [some.mean(axis=0) for places in others if len(some := _scores(analysis, places))]
        ranked = ranked_names(meanings.phrases, scores, np.array(rivals), fitted(), len(others) + 2 * OFFERED)
        if ranked[0] == other(meanings.phrases):
            yield from (query.text for query in sorted(queries, key=lambda q: -len(q.pictures)) if query.group is None)
        yield from ranked
    yield from (query.text for query in queries)


def _scores(analysis: QueryAnalysis, places: Sequence[int]) -> Floats:
    """Of the results that show what these queries do."""
    evidence = analysis.evidence
    assert analysis.meanings
    shown = (evidence.homes[place].rows if place in evidence.homes else evidence.bags[place] for place in places)
    return analysis.meanings.scores_of(np.concatenate(list(shown)))
