"""How results look, in the app and in the report alike."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from visdis.model.arrays import Floats, Rows

GREY = "#8a8f98"

# Okabe and Ito's colour-blind-safe set without black, then Paul Tol's muted one. All show on light and on dark.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9b800"),
    *("#aa4499", "#44aa99", "#999933", "#cc6677", "#7766cc"),
)

# Synonyms are warm and distinct pairs cool. Positions are of `squashed`, from -1 to 1, scaled to 0 to 1.
D_SCALE = ((0.0, "#a63603"), (0.25, "#f0913f"), (0.5, "#f4f1ec"), (1.0, "#3d7fb8"))


def colours(names: Sequence[str]) -> dict[str | None, str]:
    """By sense. None is "none of these"."""
    return {None: GREY} | {name: COLOURS[place % len(COLOURS)] for place, name in enumerate(names)}


def squashed(d: Floats) -> Floats:
    """D on a scale from -1 to 1: linear above 0, and logarithmic below, down to -10,000."""
    return np.where(d >= 0, d, -np.log10(1 + np.abs(d)).clip(max=4) / 4)


def shades(d: Floats) -> list[list[str]]:
    """The colour of each cell of D."""
    places, stops = [at for at, _ in D_SCALE], np.array([list(bytes.fromhex(colour[1:])) for _, colour in D_SCALE])
    channels = np.stack([np.interp((squashed(d) + 1) / 2, places, channel) for channel in stops.T], axis=-1)
    return [["#" + bytes(cell).hex() for cell in row] for row in channels.round().astype(int).tolist()]


def block_order(rho: Floats) -> Rows:
    """An order of the queries in which synonyms are neighbours."""
    if len(rho) < 3:
        return np.arange(len(rho))
    return leaves_list(linkage(squareform(rho, checks=False), "average", optimal_ordering=True)).astype(np.intp)
