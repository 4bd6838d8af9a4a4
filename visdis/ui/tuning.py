"""The parts of the Tune page: the sliders' bands, the senses, and a pinned setting beside the present one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from html import escape

import streamlit as st

from visdis.environment import APP_FOLDER
from visdis.errors import VisdisError
from visdis.evaluation.accuracy import Accuracy, assess
from visdis.evaluation.ranges import Stretch, matching_ranges, selection_ranges
from visdis.evaluation.settings import relate
from visdis.params import TUNABLES, Params
from visdis.pipeline import training_inputs
from visdis.types import Bag, Request
from visdis.ui import gallery, url, work
from visdis.ui.colouring import colours_of
from visdis.ui.gallery import Tile, name_line
from visdis.ui.text import count
from visdis.ui.view import View

SLIDERS = ("alpha", "beta", "top_n", "probes")
_KINDS = {
    "came": "Came",
    "went": "Went",
    "merged": "Merged",
    "split": "Split",
    "regrouped": "Regrouped",
    "same": "The same",
}


def wording(params: Params) -> str:
    return ", ".join(f"{TUNABLES[name].symbol} {getattr(params, name):g}" for name in SLIDERS)


def pin(params: Params) -> str:
    return "_".join(f"{getattr(params, name):g}" for name in SLIDERS)


def pinned(view: View) -> Request | None:
    with suppress(ValueError, VisdisError):
        values = dict(zip(SLIDERS, map(float, url.get("pinned").split("_")), strict=True))
        if all(span[0] <= value <= span[1] for name, value in values.items() if (span := url.span(view.source, name))):
            return view.request.but(**values)
    return None


def measure_ranges(view: View) -> tuple[dict[str, list[Stretch]], set[str]]:
    """Each slider's stretches, and the sliders for which they are still those of the setting before."""
    analysis, request, ranges, stale = view.analysis, view.request, dict[str, list[Stretch]](), set[str]()
    jobs = {
        "selection ranges": (lambda _: selection_ranges(analysis, request), "quick"),
        "matching ranges": (lambda pipeline: matching_ranges(pipeline, request), "idle"),
    }
    for kind, (job, lane) in jobs.items() if not request.senses else ():
        found = work.quietly(work.Task(kind, view.subject, (request, analysis.snapshot)), job, lane)
        ranges |= (shown := found or work.last(kind, view.subject) or {})
        stale |= set() if found else set(shown)
    return ranges, stale


def band(stretches: Sequence[Stretch] | None, now: float, *, stale: bool) -> str:
    """Under a slider: a part for each stretch, with its number of senses."""
    if not stretches:
        return '<div class="vd-band"><span class="vd-unknown" style="flex:1">measuring</span></div>'
    parts = []
    for place, stretch in enumerate(stretches):
        width = len(stretch.values) - (place == 0) / 2 - (place == len(stretches) - 1) / 2  # the ends are half steps
        kind = "vd-unknown" if stretch.senses is None else "vd-now" if now in stretch.values else ""
        about = "not fetched" if stretch.senses is None else count(stretch.senses, "sense")
        text = about if width > 0.3 * sum(len(each.values) for each in stretches) else stretch.senses or ""
        parts.append(
            f'<span class="{kind}" style="flex:{width or 1}" '
            f'title="{stretch.values[0]:g} to {stretch.values[-1]:g}: {about}">{text}</span>'
        )
    return f'<div class="vd-band{" vd-stale" * stale}">{"".join(parts)}</div>'


def show_senses(view: View) -> None:
    colour = colours_of(view.subject, view.selection.bags)
    gallery.show_rows(_strip(view, bag, colour, 10) for bag in gallery.page_of(view.selection.bags, "tuned", 8))


def show_beside(before: View, view: View) -> None:
    old, new = (colours_of(view.subject, each.selection.bags) for each in (before, view))
    rows = [
        f"<b>Pinned</b><small>{wording(before.request.params)}</small>",
        f"<b>Now</b><small>{wording(view.request.params)}</small>",
    ]
    cells = "".join(f'<div class="vd-column">{each}</div>' for each in rows)
    kind = ""
    for relation in relate(before.selection.bags, view.selection.bags)[:12]:
        if relation.kind != kind:
            kind = relation.kind
            cells += f'<div class="vd-kind vd-{kind}">{escape(_KINDS[kind])}</div>'
        for side, bags, colour in ((before, relation.old, old), (view, relation.new, new)):
            cells += f"<div>{''.join(_strip(side, bag, colour, 6) for bag in bags)}</div>"
    st.html(f'<div class="vd-beside">{cells}</div>')


def show_figure(view: View, before: View | None) -> None:
    """The accuracy now, with its change from the pinned setting."""
    now, then = (each and _accuracy(each) for each in (view, before))
    labelled = bool(view.analysis.scored_labels)
    change = f"{100 * (now.value - then.value):+.1f} points" if now and then and now.value != then.value else None
    st.metric(
        "Accuracy (ACA)" if labelled else "Held-out agreement",
        f"{now.value:.1%}" if now else "–",
        change,
        help="Splitting one meaning into several senses flatters it."
        if labelled
        else "How often a held-out picture goes back to its own sense. Merging senses flatters it.",
    )
    if now and then and not change:
        st.caption("The same as when pinned.")
    if not labelled:
        st.page_link(
            APP_FOLDER / "pages/5_Accuracy.py",
            label="Label pictures for a true accuracy",
            icon=":material/label:",
            query_params={**url.carried(), "labelling": "True"},
        )


def _accuracy(view: View) -> Accuracy | None:
    request, analysis, selection = view.request, view.analysis, view.selection
    task = work.Task(f"{view.role}figure", view.subject, (analysis, training_inputs(request, selection)))
    lane = "slow" if request.params.training == "finetune" else "quick"
    return work.quietly(
        task, lambda pipeline: assess(pipeline, request, analysis, selection.bags) if selection.bags else None, lane
    )


def _strip(view: View, bag: Bag, colour: Mapping[str | None, str], most: int) -> str:
    note = count(len(bag.pictures), "picture") + (f", with {', '.join(bag.aliases[:3])}" if bag.aliases else "")
    return name_line(bag.name, colour[bag.name], note) + gallery.grid(
        map(Tile, view.analysis.spread(bag, most)), 54, "vd-line"
    )
