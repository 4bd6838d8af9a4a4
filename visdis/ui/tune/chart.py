"""Draws the D matrix, the dendrogram of ρ and the χ curve as one SVG.

    senses | candidates | D matrix    | dendrogram
                        | colour key  | χ curve

The matrix and the dendrogram share their rows. The dendrogram and the curve share the axis of ρ, so one line marks α
in both.
"""

from dataclasses import dataclass
from html import escape
from itertools import groupby, permutations

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from visdis.images.palette import D_SCALE, GREY, shades, squashed
from visdis.model.arrays import Floats
from visdis.model.distinguish import chi, distinctness
from visdis.params import Params
from visdis.ui.shared.colours import BLUE, ORANGE
from visdis.ui.shared.text import shortened
from visdis.ui.tune.setting import Setting

# All sizes are in the SVG's own units, which are about a pixel.
_WIDTH = 720
_MATRIX_LEFT, _MATRIX_WIDTH = 236, 252
_AXIS_LEFT, _AXIS_WIDTH = 530, 180
_TOP = 40  # the room for the titles
_CURVE_GAP, _CURVE_HEIGHT = 28, 76
_MIN_CELL_WIDTH_FOR_FIGURES = 31
_D_TICKS = {"−10k": -1e4, "−100": -100.0, "0": 0.0, "1": 1.0}


@dataclass(frozen=True)
class _Layout:
    """Where each compared candidate lies. Synonyms are neighbours."""

    order: list[int]  # the candidates' indices, from top to bottom

    @property
    def row_height(self) -> float:
        return min(max(200 / len(self.order), 14), 24)

    @property
    def cell_width(self) -> float:
        return _MATRIX_WIDTH / len(self.order)

    @property
    def bottom(self) -> float:
        return _TOP + self.row_height * len(self.order)

    def y(self, row: float) -> float:
        """Return the middle of a row."""
        return round(_TOP + (row + 0.5) * self.row_height, 1)


def part_name(first: int, second: int) -> str:
    """Return what a click on a pair of candidates reports."""
    return f"{min(first, second)} {max(first, second)}"


def format_d(d: float) -> str:
    """Return a value of D in at most five characters."""
    for size, suffix in ((1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if d <= -size:
            return f"−{-d / size:.0f}{suffix}"
    decimals = 0 if d <= -9.95 else 2 if d > -0.995 else 1
    return f"{d:.{decimals}f}".replace("-", "−")


def draw(now: Setting, before: Setting | None, chosen: tuple[int, int] | None) -> str:
    """Return the SVG for a setting with at least two compared candidates. It marks what differs from `before`."""
    rho = now.analysis.evidence.rho
    # The improved method's ρ is a dendrogram already, which average linkage reproduces exactly.
    tree = linkage(squareform(rho, checks=False), "average")
    layout = _Layout(leaves_list(tree).tolist())
    curve_top = layout.bottom + _CURVE_GAP
    parts = [
        _text(0, 8, "Sense", "vd-title"),
        _text(_MATRIX_LEFT - 8, 8, "Candidate", "vd-title", "end"),
        _text(_MATRIX_LEFT, 8, "Distinctness D of each pair", "vd-title"),
        _text(_AXIS_LEFT, 8, "The ρ at which they join", "vd-title"),
        *_row_labels(now, layout),
        *_matrix(now, before, layout, chosen),
        *_dendrogram(now, tree, layout),
        *_colour_key(curve_top),
        *_curve(rho, now.params, before.params if before else None, curve_top),
        *_alpha_line(now.params.alpha, curve_top + _CURVE_HEIGHT),
    ]
    box = f"0 0 {_WIDTH} {curve_top + _CURVE_HEIGHT + 20:.0f}"
    label = "The D matrix, the dendrogram and the penalty curve"
    return f'<svg class="vd-chart" role="img" aria-label="{label}" viewBox="{box}">{"".join(parts)}</svg>'


def _text(x: float, y: float, text: str, style: str = "", anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" class="{style}" text-anchor="{anchor}">{escape(text)}</text>'


def _x(rho: float) -> float:
    return round(_AXIS_LEFT + rho * _AXIS_WIDTH, 1)


def _row_labels(now: Setting, layout: _Layout) -> list[str]:
    """Return each row's candidate, and a box with its sense's name around neighbouring rows of one sense."""
    outcomes = [now.selection.outcomes[index] for index in layout.order]
    parts = []
    first_row = 0
    for sense, group in groupby(outcomes, key=lambda outcome: outcome.sense):
        rows = len(list(group))
        colour, name = now.colours[sense], sense or "not selected"
        top, height = _TOP + first_row * layout.row_height, rows * layout.row_height - 1.5
        left, width = _MATRIX_LEFT + first_row * layout.cell_width, rows * layout.cell_width - 1.5
        parts += [
            f'<rect y="{top:.1f}" width="{_MATRIX_LEFT - 3}" height="{height:.1f}" rx="3" fill="{colour}" '
            f'opacity="0.13"><title>{escape(name)}</title></rect>',
            f'<rect y="{top:.1f}" width="4" height="{height:.1f}" fill="{colour}"/>',
            f'<rect x="{left:.1f}" y="{_TOP - 7}" width="{width:.1f}" height="4" fill="{colour}"/>',
            _text(9, layout.y(first_row + (rows - 1) / 2), shortened(name, 18), "vd-strong" if sense else ""),
        ]
        first_row += rows
    for row, outcome in enumerate(outcomes):
        parts.append(_text(_MATRIX_LEFT - 8, layout.y(row), shortened(outcome.query.text, 19), anchor="end"))
    return parts


def _matrix(now: Setting, before: Setting | None, layout: _Layout, chosen: tuple[int, int] | None) -> list[str]:
    rho, params = now.analysis.evidence.rho, now.params
    d = distinctness(rho, params.alpha, params.beta)
    fills = shades(d)
    names = [escape(query.text) for query in now.analysis.top]
    flipped = _flipped_pairs(now, before) if before else set()
    parts = []
    for (row, first), (column, second) in permutations(enumerate(layout.order), 2):
        style = ""
        if chosen in ((first, second), (second, first)):
            style = "vd-chosen"
        elif (first, second) in flipped:
            style = "vd-changed"
        left, top = _MATRIX_LEFT + column * layout.cell_width, _TOP + row * layout.row_height
        parts.append(
            f'<rect data-part="{part_name(first, second)}" class="vd-cell {style}" x="{left:.1f}" y="{top:.1f}" '
            f'width="{layout.cell_width - 1.5:.1f}" height="{layout.row_height - 1.5:.1f}" rx="2" '
            f'fill="{fills[first][second]}"><title>{names[first]} · {names[second]}\n'
            f"ρ = {rho[first, second]:.3f}, D = {d[first, second]:,.2f}</title></rect>"
        )
        if layout.cell_width >= _MIN_CELL_WIDTH_FOR_FIGURES:
            is_dark = abs(float(squashed(d[first, second]))) > 0.7
            style = "vd-figure vd-on-dark" if is_dark else "vd-figure"
            parts.append(
                _text(left + layout.cell_width / 2, layout.y(row), format_d(d[first, second]), style, "middle")
            )
    return parts


def _flipped_pairs(now: Setting, before: Setting) -> set[tuple[int, int]]:
    """Return the pairs that were synonyms before the last move and are not now, or the reverse."""
    earlier_index = {query.text: index for index, query in enumerate(before.analysis.top)}
    common = {index: earlier_index[q.text] for index, q in enumerate(now.analysis.top) if q.text in earlier_index}
    is_synonym = now.analysis.evidence.rho < now.params.alpha
    was_synonym = before.analysis.evidence.rho < before.params.alpha
    return {(m, n) for m, n in permutations(common, 2) if is_synonym[m, n] != was_synonym[common[m], common[n]]}


@dataclass(frozen=True)
class _Node:
    """A leaf or a fork of the dendrogram."""

    x: float
    y: float
    sense: str | None  # that all the candidates under it share
    largest: int  # the candidate under it with the highest θ, which stands for it in a click


def _dendrogram(now: Setting, tree: Floats, layout: _Layout) -> list[str]:
    nodes = []
    for index in range(len(layout.order)):
        nodes.append(_Node(_x(0), layout.y(layout.order.index(index)), now.selection.outcomes[index].sense, index))
    lines, forks = [], []
    for node in nodes:
        lines.append(f'<path class="vd-leader" d="M{_MATRIX_LEFT + _MATRIX_WIDTH + 3} {node.y}H{node.x}"/>')
    for first, second, height, _ in tree:
        children = nodes[int(first)], nodes[int(second)]
        sense = children[0].sense if children[0].sense == children[1].sense else None
        largest = min(child.largest for child in children)  # the candidates are in the order of θ
        fork = _Node(_x(height), round((children[0].y + children[1].y) / 2, 1), sense, largest)
        nodes.append(fork)
        for child in children:
            lines.append(
                f'<path class="vd-branch" d="M{child.x} {child.y}H{fork.x}" stroke="{now.colours[child.sense]}"/>'
            )
        lines.append(
            f'<path class="vd-branch" d="M{fork.x} {children[0].y}V{children[1].y}" stroke="{now.colours[sense]}"/>'
        )
        forks.append(
            f'<circle data-part="{part_name(children[0].largest, children[1].largest)}" cx="{fork.x}" cy="{fork.y}" '
            f'r="4" fill="{ORANGE if height < now.params.alpha else BLUE}"><title>ρ = {height:.3f}</title></circle>'
        )
    return lines + forks


def _colour_key(top: float) -> list[str]:
    stops = "".join(f'<stop offset="{offset}" stop-color="{colour}"/>' for offset, colour in D_SCALE)
    parts = [
        f'<linearGradient id="vd-scale">{stops}</linearGradient>',
        f'<rect x="{_MATRIX_LEFT}" y="{top:.1f}" width="{_MATRIX_WIDTH - 24}" height="9" fill="url(#vd-scale)"/>',
        _text(_MATRIX_LEFT, top - 10, "synonyms"),
        _text(_MATRIX_LEFT + _MATRIX_WIDTH - 24, top - 10, "different things", anchor="end"),
    ]
    for label, d in _D_TICKS.items():
        position = (float(squashed(np.array(d))) + 1) / 2
        parts.append(_text(_MATRIX_LEFT + position * (_MATRIX_WIDTH - 24), top + 19, label, anchor="middle"))
    explanation = ("Candidates that join left of the dashed line are synonyms.", "The curve turns each ρ into its D.")
    for line, sentence in enumerate(explanation):
        parts.append(_text(_MATRIX_LEFT + _MATRIX_WIDTH - 24, top + 50 + 16 * line, sentence, anchor="end"))
    return parts


def _curve(rho: Floats, params: Params, earlier: Params | None, top: float) -> list[str]:
    """Return χ with a dot for each value of ρ, and faintly the curve before the last move."""

    def y(d: Floats) -> Floats:
        return np.asarray(top + (1 - squashed(d)) / 2 * _CURVE_HEIGHT).round(1)

    def line(of: Params, style: str) -> str:
        values = np.linspace(0, 1, 101)  # α moves in hundredths, so the curve's corner is among these
        heights = y(chi(values, of.alpha, of.beta))
        points = " ".join(f"{_x(value)},{height}" for value, height in zip(values.tolist(), heights, strict=True))
        return f'<polyline class="{style}" points="{points}" stroke="{GREY}"/>'

    parts = [_text(_AXIS_LEFT, top - 12, "D = χ(ρ)", "vd-title")]
    for label, d in _D_TICKS.items():
        height = float(y(np.array(d)))
        parts.append(f'<path class="vd-rule" d="M{_AXIS_LEFT} {height}h{_AXIS_WIDTH}"/>')
        parts.append(_text(_AXIS_LEFT - 6, height, label, anchor="end"))
    for tick, label in ((0, "ρ = 0"), (0.5, "0.5"), (1, "1")):
        parts.append(_text(_x(tick), top + _CURVE_HEIGHT + 13, label, anchor="middle"))
    if earlier and (earlier.alpha, earlier.beta) != (params.alpha, params.beta):
        parts.append(line(earlier, "vd-curve vd-earlier"))
    parts.append(line(params, "vd-curve"))
    values = np.unique(rho[np.triu_indices(len(rho), k=1)].round(3))
    for value, height in zip(values, y(chi(values, params.alpha, params.beta)), strict=True):
        parts.append(
            f'<circle cx="{_x(value)}" cy="{height}" r="3" fill="{ORANGE if value < params.alpha else BLUE}"/>'
        )
    return parts


def _alpha_line(alpha: float, bottom: float) -> list[str]:
    return [
        f'<path class="vd-alpha" d="M{_x(alpha)} {_TOP - 6}V{bottom:.1f}" stroke="{ORANGE}"/>',
        _text(_x(alpha), _TOP - 14, f"α = {alpha:g}", "vd-strong", "middle"),
    ]
