"""The D matrix and the chi curve, in SVG.

They follow every step of a slider. Streamlit builds a changed Plotly chart anew, which took half of each redraw.
"""

from collections.abc import Iterable, Mapping
from html import escape
from itertools import permutations

import numpy as np

from visdis.images.palette import D_SCALE, GREY, block_order, shades, squashed
from visdis.model.arrays import Floats
from visdis.model.distinguish import chi, distinctness
from visdis.params import Params
from visdis.types import QueryAnalysis
from visdis.ui.shared.figures import BLUE, ORANGE, shortened, show_clickable

Pair = tuple[int, int]  # places in `QueryAnalysis.top`

_D_TICKS = dict(
    zip(("−10⁴", "−100", "−3", "0", "0.5", "1"), squashed(np.array([-1e4, -100, -3, 0, 0.5, 1])), strict=True)
)
_MATRIX_SIDE = 400
_LETTER = 0.52  # of the font's size, the width of an average letter


def show_matrix(analysis: QueryAnalysis, params: Params, colours: Mapping[str, str], pair: Pair) -> Pair | None:
    """Synonyms lie in blocks; the queries in `colours` and the pair are marked. Returns any pair just clicked."""
    order = block_order(analysis.evidence.rho).tolist()
    names, rho = [analysis.top[i].text for i in order], analysis.evidence.rho[np.ix_(order, order)]
    d = distinctness(rho, params.alpha, params.beta)
    side = min(_MATRIX_SIDE / len(names), 56)
    font, edge = min(12.5, side * 1.1), side * len(names)
    margin = 12 + _LETTER * font * max(len(shortened(name)) for name in names)

    fills, shown, parts = shades(d), [escape(name) for name in names], []
    for m, n in permutations(range(len(names)), 2):
        chosen = ' class="vd-chosen"' if (order[m], order[n]) == pair else ""
        parts.append(
            f'<rect data-part="{order[m]} {order[n]}"{chosen} x="{n * side:.1f}" y="{m * side:.1f}" '
            f'width="{side - 1:.1f}" height="{side - 1:.1f}" fill="{fills[m][n]}">'
            f"<title>{shown[m]} · {shown[n]}\nρ = {rho[m, n]:.2f}, D = {d[m, n]:,.2f}</title></rect>"
        )
    for place, name in enumerate(names):
        middle = (place + 0.5) * side - 0.5
        label = f'class="{"vd-sense" if name in colours else ""}" text-anchor="end">{escape(shortened(name))}</text>'
        parts.append(f'<text x="-7" y="{middle:.1f}" font-size="{font:.1f}" {label}')
        parts.append(
            f'<text transform="translate({middle:.1f} {edge + 7:.1f}) rotate(-50)" font-size="{font:.1f}" {label}'
        )
        if name in colours:
            parts.append(
                f'<circle cx="{middle:.1f}" cy="{middle:.1f}" r="{min(9, side / 2):.1f}" fill="{colours[name]}"/>'
            )
    parts.append(f'<g transform="translate({edge + 14:.0f} 20)">{_colour_bar(min(240, edge - 28))}</g>')

    box = -margin, -2, margin + edge + 58, edge + 0.8 * margin + 8
    clicked = show_clickable("matrix", _svg("matrix", "The D matrix", box, parts))
    return next(((m, n) for m, n in permutations(order, 2) if clicked == f"{m} {n}"), None)


def curve(rho: Floats, params: Params) -> str:
    """chi, with a dot for each pair of queries."""
    width, height, least = 290, 180, 0.15

    def places(values: Floats) -> list[tuple[float, float]]:
        xs = (values.clip(least) - least) / (1 - least) * width
        ys = (1 - squashed(chi(values, params.alpha, params.beta))) / 2 * height
        return list(zip(xs.round(1).tolist(), ys.round(1).tolist(), strict=True))

    parts = []
    for label, at in _D_TICKS.items():
        y = (1 - at) / 2 * height
        parts.append(
            f'<path class="vd-rule" d="M0 {y:.1f}h{width}"/><text x="-6" y="{y:.1f}" text-anchor="end">{label}</text>'
        )
    ticks = np.arange(2, 11, 2) / 10
    parts += (
        f'<text x="{x}" y="{height + 14}" text-anchor="middle">{tick:g}</text>'
        for tick, (x, _) in zip(ticks, places(ticks), strict=True)
    )
    line = " ".join(f"{x},{y}" for x, y in places(np.linspace(least, 1, 171)))
    cut = places(np.array([params.alpha]))[0][0]
    parts += [
        f'<polyline points="{line}" fill="none" stroke="{GREY}" stroke-width="1.5"/>',
        f'<path d="M{cut} 0v{height}" stroke="{ORANGE}" stroke-width="1.5" stroke-dasharray="6 4"/>',
        f'<text x="{cut + 6}" y="{height - 10}">α = {params.alpha:g}</text>',
        f'<text x="{width / 2}" y="{height + 34}" text-anchor="middle">ρ: how surely a pair is told apart</text>',
        '<text class="vd-sense" x="-6" y="-16" text-anchor="end">D</text>',
    ]
    pairs = np.unique(rho[np.triu_indices(len(rho), k=1)].round(3))
    parts += (
        f'<circle cx="{x}" cy="{y}" r="3.5" fill="{ORANGE if value < params.alpha else BLUE}" opacity="0.6"/>'
        for value, (x, y) in zip(pairs, places(pairs), strict=True)
    )
    return _svg("curve", "The penalty for synonyms", (-38, -26, width + 46, height + 70), parts)


def margins(pairs: Iterable[tuple[str, float, float]]) -> str:
    """A table of pairs, each with its name, its ρ less α, and its D."""
    rows = "".join(
        f'<tr><td title="{escape(name)}">{escape(name)}</td><td style="color:{ORANGE if margin < 0 else BLUE}">'
        f"{margin:+.3f}</td><td>{d:,.{0 if d < -100 else 2}f}</td></tr>"
        for name, margin, d in pairs
    )
    return f'<table class="vd-margins"><tr><th>The pairs nearest to α</th><th>ρ − α</th><th>D</th></tr>{rows}</table>'


def _colour_bar(height: float) -> str:
    stops = "".join(f'<stop offset="{at}" stop-color="{colour}"/>' for at, colour in D_SCALE)
    ticks = "".join(
        f'<text x="15" y="{(1 - at) / 2 * height:.1f}">{label}</text>'
        for label, at in _D_TICKS.items()
        if height > 150 or label != "−3"
    )
    return (
        f'<linearGradient id="vd-scale" x2="0" y1="1" y2="0">{stops}</linearGradient>'
        f'<text class="vd-sense" y="-12">D</text><rect width="10" height="{height:.0f}" fill="url(#vd-scale)"/>{ticks}'
    )


def _svg(name: str, label: str, box: tuple[float, float, float, float], parts: list[str]) -> str:
    """The parts go into the page as they are, so any text in them must be escaped."""
    return (
        f'<svg class="vd-chart vd-{name}" role="img" aria-label="{label}" style="max-width:{1.2 * box[2]:.0f}px" '
        f'viewBox="{" ".join(f"{number:.0f}" for number in box)}">{"".join(parts)}</svg>'
    )
