"""The colours of the senses and of the distinctness matrix D, for both the app and the report."""

from collections.abc import Sequence

import numpy as np
from PIL import ImageColor
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from visdis.model.arrays import Floats, Rows

GREY = "#8a8f98"

# Okabe and Ito's colour-blind-safe set without black, then Paul Tol's muted one. All show on light and on dark.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9b800"),
    *("#aa4499", "#44aa99", "#999933", "#cc6677", "#7766cc"),
)

# Synonyms get warm colours and distinct pairs cool ones. A position from 0 to 1 stands for `squashed` from -1 to 1.
D_SCALE = ((0.0, "#a63603"), (0.25, "#f0913f"), (0.5, "#f4f1ec"), (1.0, "#3d7fb8"))


def colours(names: Sequence[str]) -> dict[str | None, str]:
    """Return a colour for each sense's name. The key None stands for "none of these"."""
    by_sense: dict[str | None, str] = {None: GREY}
    for index, name in enumerate(names):
        by_sense[name] = COLOURS[index % len(COLOURS)]
    return by_sense


def squashed(d: Floats) -> Floats:
    """Return D on a scale from -1 to 1, which is linear above 0 and logarithmic below it, down to -10,000."""
    logarithmic = -np.log10(1 + np.abs(d)).clip(max=4) / 4
    return np.where(d >= 0, d, logarithmic)


def shades(d: Floats) -> list[list[str]]:
    """Return the hexadecimal colour of each cell of D."""
    stop_positions = [position for position, _ in D_SCALE]
    stop_colours = np.array([ImageColor.getrgb(colour) for _, colour in D_SCALE])
    positions = (squashed(d) + 1) / 2
    channels = [np.interp(positions, stop_positions, channel) for channel in stop_colours.T]
    rgb = np.stack(channels, axis=-1).round().astype(int)
    rows = []
    for row in rgb.tolist():
        rows.append([f"#{red:02x}{green:02x}{blue:02x}" for red, green, blue in row])
    return rows


def block_order(rho: Floats) -> Rows:
    """Return an order of the queries in which synonyms are neighbours."""
    if len(rho) < 3:
        return np.arange(len(rho))
    tree = linkage(squareform(rho, checks=False), "average", optimal_ordering=True)
    return leaves_list(tree).astype(np.intp)
