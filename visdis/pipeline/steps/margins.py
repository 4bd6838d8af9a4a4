"""How close a selection's calls were: what each sense would split into, and at which α senses part or join."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations

import numpy as np

from visdis.model.naming import first_free
from visdis.params import TUNABLES, Params
from visdis.pipeline.corrections.replay import QueryCluster, Replay
from visdis.pipeline.steps.explain import listed
from visdis.pipeline.steps.names import fitting_names
from visdis.types import Bag, Picture, QueryAnalysis, Subcluster, unique

_MAX_CLOSE_CALL = 0.15  # the distance from α within which a ρ is worth a hint
_MAX_STEPS_TRIED = 3  # of the slider past a pair's ρ. The penalty must first outweigh the relevance


def with_margins(
    analysis: QueryAnalysis, params: Params, replay: Replay, bags: Mapping[QueryCluster, Bag]
) -> tuple[dict[QueryCluster, Bag], list[str]]:
    """Return the bags with their subclusters, confidence and nearest other sense, and a hint for each close call."""
    rho = analysis.evidence.rho
    selected = [cluster for cluster in bags if not replay.is_made(cluster)]
    corrected = set(chain(*replay.applied.values()))  # no slider parts or joins these
    names = [cluster.name for cluster in bags]
    new_bags = {}
    hints = []
    for cluster, bag in bags.items():
        parts = _parts(analysis, cluster.queries)
        subclusters = _named_parts(analysis, parts, names)
        if cluster not in selected:
            new_bags[cluster] = replace(bag, subclusters=subclusters)
            continue

        head = cluster.queries[0]
        rhos_between_parts = [rho[first[0], second[0]] for first, second in combinations(parts, 2)]
        rho_within = max(rhos_between_parts, default=0)
        rho_by_rival = {other: rho[head, other.queries[0]] for other in selected if other is not cluster}
        sibling = min(rho_by_rival, key=rho_by_rival.__getitem__, default=None)
        rho_to_sibling = min(rho_by_rival.values(), default=1)
        confidence = (1 - rho_within) * rho_to_sibling * analysis.matches[head].on_topic_probability
        new_bags[cluster] = replace(
            bag, subclusters=subclusters, confidence=float(confidence), sibling=sibling.name if sibling else None
        )

        if cluster in corrected:
            continue
        if parts and rho_within > params.alpha - _MAX_CLOSE_CALL:
            alpha = _parting_alpha(analysis, params, parts, rho_within)
            if alpha:
                part_names = [subcluster.name for subcluster in subclusters]
                hints.append(f"{bag.name}: {listed(part_names)} part at α {alpha:g}.")
        if sibling and sibling not in corrected and rho_to_sibling < params.alpha + _MAX_CLOSE_CALL:
            alpha = _joining_alpha(analysis, params, (head, sibling.queries[0]), rho_to_sibling)
            if alpha:
                hints.append(f"{listed(sorted([bag.name, sibling.name]))} join at α {alpha:g}.")
    return new_bags, list(dict.fromkeys(hints))


def _parts(analysis: QueryAnalysis, queries: Sequence[int]) -> list[list[int]]:
    """Return the clusters of queries that a sense first falls into as α is lowered, the largest first, if it does."""
    top, rho = analysis.top, analysis.evidence.rho
    winners = [query for query in queries if top[query].results and not top[query].is_added]
    if len(winners) < 2:
        return []
    height = rho[np.ix_(winners, winners)].max()
    parts: list[list[int]] = []
    others = [query for query in queries if query not in winners]
    for query in winners + others:
        own_part = next((part for part in parts if rho[query, part[0]] < height), None)
        if own_part:
            own_part.append(query)
        elif query in winners:
            parts.append([query])

    def size(part: list[int]) -> int:
        return sum(len(top[query].results) for query in part)

    return sorted(parts, key=size, reverse=True)


def _named_parts(analysis: QueryAnalysis, parts: Sequence[list[int]], taken: Sequence[str]) -> tuple[Subcluster, ...]:
    taken = list(taken)
    subclusters = []
    for part in parts:
        other_parts = [other for other in parts if other is not part]
        name = first_free(fitting_names(analysis, part, other_parts), taken)
        taken.append(name)
        pictures: list[Picture] = []
        texts = []
        for query in part:
            pictures += analysis.top[query].results
            texts.append(analysis.top[query].text)
        subclusters.append(Subcluster(name, unique(pictures), tuple(texts)))
    return tuple(subclusters)


def _parting_alpha(analysis: QueryAnalysis, params: Params, parts: Sequence[list[int]], rho: float) -> float | None:
    """Return an α just under ρ at which the programme makes a sense of each part, if there is one."""
    for alpha in _slider_values(rho, -1):
        heads = _heads(analysis, params, alpha)
        own_heads = {heads[part[0]] for part in parts} - {None}
        if alpha < params.alpha and len(own_heads) == len(parts):
            return alpha
    return None


def _joining_alpha(analysis: QueryAnalysis, params: Params, pair: tuple[int, int], rho: float) -> float | None:
    """Return an α just over ρ at which the programme puts two queries in one sense, if there is one."""
    for alpha in _slider_values(rho, 1):
        heads = _heads(analysis, params, alpha)
        if alpha > params.alpha and heads[pair[0]] is not None and heads[pair[0]] == heads[pair[1]]:
            return alpha
    return None


def _slider_values(rho: float, direction: int) -> Iterator[float]:
    """Yield the first few values of α's slider below ρ, for a direction of -1, or above it, for 1."""
    slider = TUNABLES["alpha"]
    assert slider.low and slider.high and slider.step
    first = np.floor(rho / slider.step) + (direction > 0)
    for step in range(_MAX_STEPS_TRIED):
        alpha = round(float(first + direction * step) * slider.step, 6)
        if slider.low <= alpha <= slider.high:
            yield alpha


def _heads(analysis: QueryAnalysis, params: Params, alpha: float) -> list[int | None]:
    decisions = analysis.method.decide(analysis.evidence, params.but(alpha=alpha))
    return [decision.head for decision in decisions]
