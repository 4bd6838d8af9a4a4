"""A result at a glance: shares, the funnel, the sorted results and their map."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from html import escape

import numpy as np
import streamlit as st

from visdis.model.arrays import Floats
from visdis.sources.queries.mining import canonical
from visdis.types import NONE_OF_THESE, Prediction, QueryAnalysis, Result
from visdis.ui.shared import backend, gallery
from visdis.ui.shared.gallery import Tile, name_line
from visdis.ui.shared.text import count, plain

Colours = Mapping[str | None, str]

_MAPPED = 150
_MAP_COLUMNS = 22


def show_shares(result: Result, colour: Colours) -> None:
    shares = {name: result.share(name) for name in (*result.names, None)}
    bar = "".join(
        f'<div style="--colour:{colour[name]};flex:{share:.4f}"></div>' for name, share in shares.items() if share
    )
    legend = "".join(
        name_line(name or NONE_OF_THESE, colour[name], f"{share}%") for name, share in result.percentages.items()
    )
    st.html(f'<div class="vd-shares">{bar}</div><div class="vd-legend">{legend}</div>')


def show_doubts(sentences: Sequence[str]) -> None:
    if sentences:
        st.markdown("  \n".join(f":orange[:material/balance:] {plain(each)}" for each in sentences))


def in_proportion(result: Result) -> list[Prediction]:
    """The results in their order within each sense, mixed so that the first few show every sense at its share."""
    sizes, seen = Counter(each.sense for each in result.results), Counter[str | None]()
    places = []
    for each in result.results:
        places.append(seen[each.sense] / sizes[each.sense])
        seen[each.sense] += 1
    return [result.results[at] for at in np.argsort(places, kind="stable")]


def show_sorting(result: Result, colour: Colours) -> None:
    """One page of the results unsorted, beside the same pictures by sense."""
    mixed, ordered = st.columns([2, 3], gap="medium")
    mixed.markdown("**What the search returns**")
    ordered.markdown("**The same pictures, sorted by visdis**")
    above_the_pager = mixed.container()
    with mixed:
        predictions = gallery.page_of(in_proportion(result), "results", 30)
    above_the_pager.html(gallery.grid((Tile(prediction.picture) for prediction in predictions), 52))
    groups = {name: [v for v in predictions if v.sense == name] for name in (*result.names, None)}
    with ordered:
        gallery.show_clusters(
            (name_line(name or NONE_OF_THESE, colour[name]), [Tile(v.picture, colour=colour[name]) for v in group])
            for name, group in groups.items()
            if group
        )


def show_funnel(result: Result) -> None:
    analysis = result.analysis
    found, top = max(analysis.discovered, 1), len(analysis.top)
    kept, fetched = (sum(len(getattr(sense, part)) for sense in result.senses) for part in ("kept", "members"))
    stages = [
        (analysis.discovered, "candidate queries", 1.0),
        (top, "matched best", top / found),
        (len(result.senses), "selected as senses", len(result.senses) / found),
        (kept, f"pictures kept, of {fetched:,}", kept / max(fetched, 1)),
    ]
    cards = "".join(
        f'<div><b>{n:,}</b><small>{escape(what)}</small><i style="--part:{part:.0%}"></i></div>'
        for n, what, part in stages
    )
    st.html(f'<div class="vd-funnel">{cards}</div>')


def show_senses(result: Result, colour: Colours) -> None:
    rows = []
    for sense in result.senses:
        note = count(len(sense.kept), "picture") + (f", with {', '.join(sense.aliases)}" if sense.aliases else "")
        strip = gallery.grid((Tile(member.picture) for member in sense.kept[:7]), 64, "vd-line")
        rows.append(name_line(sense.name, colour[sense.name], note) + strip)
    gallery.show_rows(rows, "400px")


def own_queries(result: Result) -> Iterator[str]:
    """A sentence on what became of each."""
    reasons = {canonical(each.query.text): each.reason for each in reversed(result.selection.outcomes)}
    for text in result.request.queries:
        yield f"Your query “{text}”: {reasons.get(canonical(text), 'it was not tried')}."


def lay_out(analysis: QueryAnalysis) -> list[int]:
    """A cell of the map for each of the first results: t-SNE, snapped to a grid so that no picture hides another."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    points = _flatten(analysis.corpus.visual[[analysis.index.row[p.id] for p in analysis.results[:_MAPPED]]])
    rows = math.ceil(1.6 * len(points) / _MAP_COLUMNS)
    cells = np.array([(x, y) for y in range(rows) for x in range(_MAP_COLUMNS)])
    spread = (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(1e-9) * cells.max(axis=0)
    return list(linear_sum_assignment(cdist(spread, cells, "sqeuclidean"))[1])


def show_map(result: Result, colour: Colours, cells: list[int]) -> None:
    cache = backend.pipeline().store.folder
    tiles = "".join(
        f'<div style="grid-area:{cell // _MAP_COLUMNS + 1}/{cell % _MAP_COLUMNS + 1}">'
        + gallery.tile_html(
            Tile(prediction.picture, colour=colour[prediction.sense], pick=prediction.picture.id), 36, cache
        )
        + "</div>"
        for prediction, cell in zip(result.results, cells, strict=False)
    )
    st.html(f'<div class="vd-map vd-pickable"><div style="--columns:{_MAP_COLUMNS}">{tiles}</div></div>')


def _flatten(vectors: Floats) -> Floats:
    from sklearn.manifold import TSNE

    if len(np.unique(vectors, axis=0)) < 5:
        return np.zeros((len(vectors), 2))
    return np.asarray(TSNE(perplexity=min(15, len(vectors) / 4), max_iter=500, random_state=0).fit_transform(vectors))
