"""A map of the results, on which similar pictures lie together."""

import math

import numpy as np
import streamlit as st

from visdis.model.arrays import Floats, Rows
from visdis.types import QueryAnalysis
from visdis.ui.shared import backend, gallery, overview, work
from visdis.ui.shared.gallery import Tile
from visdis.ui.shared.view import View

_MAX_PICTURES = 150
_CELLS_PER_PICTURE = 2.2  # the empty cells part the groups
_ASPECT_RATIO = 2.4
_MIN_COLUMNS = 14
_MAX_GAP = 0.12  # between neighbours along an axis, as a share of the range of the middle half of the points


def show(view: View) -> None:
    result = view.result
    overview.show_shares(result, view.colours)
    st.caption("The first results. Those that look alike lie together.")
    task = work.Task("map", view.subject, result.analysis)
    cells = work.outcome(task, lambda _: snap_to_grid(_project(result.analysis)))
    if cells is None:
        return
    folder = backend.pipeline().store.folder
    tiles = []
    for prediction, (column, row) in zip(result.results, cells, strict=False):
        tile = Tile(prediction.picture, colour=view.colours[prediction.sense], pick=prediction.picture.id)
        tiles.append(f'<div style="grid-area:{row + 1}/{column + 1}">{gallery.tile_html(tile, 56, folder)}</div>')
    columns, _ = _grid_size(len(cells))
    st.html(f'<div class="vd-map vd-pickable"><div style="--columns:{columns}">{"".join(tiles)}</div></div>')


def _project(analysis: QueryAnalysis) -> Floats:
    """Return the first results as points in the plane, by t-SNE."""
    from sklearn.manifold import TSNE

    rows = [analysis.index.row[picture.id] for picture in analysis.results[:_MAX_PICTURES]]
    embeddings = analysis.corpus.visual[rows]
    if len(set(rows)) < 5:
        return np.zeros((len(rows), 2))
    tsne = TSNE(perplexity=min(15, len(rows) / 4), max_iter=500, random_state=0)
    return np.asarray(tsne.fit_transform(embeddings))


def snap_to_grid(points: Floats) -> Rows:
    """Return a cell (column, row) for each point, so that no picture hides another."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    columns, rows = _grid_size(len(points))
    cells = np.array([(column, row) for row in range(rows) for column in range(columns)])
    spread = np.column_stack([_without_wide_gaps(axis) for axis in points.T]) * cells.max(axis=0)
    _, chosen = linear_sum_assignment(cdist(spread, cells, "sqeuclidean"))
    return np.asarray(cells[chosen])


def _grid_size(pictures: int) -> tuple[int, int]:
    cells = _CELLS_PER_PICTURE * pictures
    columns = max(round(math.sqrt(cells * _ASPECT_RATIO)), _MIN_COLUMNS)
    return columns, math.ceil(cells / columns)


def _without_wide_gaps(values: Floats) -> Floats:
    """Scale values to the range from 0 to 1, with wide gaps narrowed, so that no outlier squeezes the rest together."""
    order = np.argsort(values, kind="stable")
    low, high = np.quantile(values, (0.25, 0.75))
    gaps = np.diff(values[order]).clip(max=_MAX_GAP * (high - low))
    positions = np.zeros(len(values))
    positions[order[1:]] = np.cumsum(gaps)
    return np.asarray(positions / max(positions.max(), 1e-9))
