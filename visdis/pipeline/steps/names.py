"""Names the selected senses, and the parts that they split into."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import chain, count
from weakref import WeakKeyDictionary

import numpy as np

from visdis.model.arrays import Floats
from visdis.model.names import other, ranked_names
from visdis.model.weights import fitted
from visdis.sources.queries.mining import canonical
from visdis.types import QueryAnalysis

OFFERED = 5  # other names for a sense
# Most values of alpha cut the tree at the same forks, and naming is most of a selection's time.
_known: WeakKeyDictionary[QueryAnalysis, dict[Hashable, list[str]]] = WeakKeyDictionary()


def fitting_names(
    analysis: QueryAnalysis, own: Sequence[int], others: Sequence[Sequence[int]], insisted: Collection[str] = ()
) -> list[str]:
    """The best first. `own` and each of `others` are places in `analysis.top`."""
    # A query that finds another sense, alone or in a mixture, is no name for this one.
    homes, elsewhere = analysis.evidence.homes, set(chain(*others))
    theirs = {homes[place] for place in elsewhere if place in homes}
    elsewhere |= {place for place in homes.keys() - own if not theirs.isdisjoint(homes[place].walk())}
    barred = {query.text for place in elsewhere if (query := analysis.top[place]).group is None}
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
        if not others:
            yield meanings.phrases.texts[0]
        rivals = [some.mean(axis=0) for places in others if len(some := _scores(analysis, places))]
        searched = [analysis.top[place].text for place in analysis.evidence.homes.keys() - analysis.evidence.groups]
        ranked = ranked_names(meanings.phrases, scores, np.array(rivals), fitted(), len(others) + 2 * OFFERED, searched)
        if other(meanings.phrases) in ranked:  # a query that finds most of it is then the best that can be said
            broad = (analysis.top[place] for place in own if 2 * len(_scores(analysis, [place])) > len(scores))
            yield from (query.text for query in sorted(broad, key=lambda q: -len(q.pictures)) if query.group is None)
        yield from ranked
    yield from (query.text for query in queries)


def _scores(analysis: QueryAnalysis, places: Sequence[int]) -> Floats:
    """Of the results that show what these queries do."""
    evidence = analysis.evidence
    assert analysis.meanings
    shown = (evidence.homes[place].rows if place in evidence.homes else evidence.bags[place] for place in places)
    return analysis.meanings.scores_of(np.concatenate(list(shown)))
