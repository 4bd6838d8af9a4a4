"""The parts of the Tune page: the sliders' bands, the senses, and a pinned setting beside the present one."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from html import escape

import streamlit as st

from visdis.errors import VisdisError
from visdis.evaluation.accuracy import Accuracy, assess
from visdis.evaluation.ranges import Stretch, stretches
from visdis.evaluation.settings import Relation, relate
from visdis.params import TUNABLES, Params
from visdis.pipeline import training_inputs
from visdis.types import Bag, Request
from visdis.ui.shared import gallery, url, work
from visdis.ui.shared.colouring import colours_of
from visdis.ui.shared.gallery import Tile, name_line
from visdis.ui.shared.text import count, listed
from visdis.ui.shared.view import View

SLIDERS = ("alpha", "beta", "top_n", "probes")
_MOVES = {"alpha": "D", "beta": "D", "top_n": "the queries", "probes": "the matches"}
_SENTENCES = {
    "came": "{new} is new",
    "went": "{old} is gone",
    "merged": "{old} merged into {new}",
    "split": "{old} split into {new}",
    "regrouped": "{old} became {new}",
    "renamed": "{old} is now called {new}",
    "same": "The same senses",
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


def band(view: View, name: str) -> str:
    """Under a slider: a part for each stretch, with its number of senses. It is right for this setting, or empty."""
    found = _measured(view, name) if view.is_current else None
    if not found:
        return '<div class="vd-band"><span class="vd-unknown" style="flex:1"></span></div>'
    now, parts = getattr(view.request.params, name), []
    for place, stretch in enumerate(found):
        width = len(stretch.values) - (place == 0) / 2 - (place == len(found) - 1) / 2  # the ends are half steps
        kind = "vd-unknown" if stretch.names is None else "vd-now" if now in stretch.values else ""
        text = about = "not fetched" if stretch.names is None else count(len(stretch.names), "sense")
        share = width / sum(len(each.values) for each in found)
        if len(found) == 1:
            text = f"{about} throughout; it moves {_MOVES[name]}"
        elif share > 0.6 and not any(each.regrouped for each in found):
            text = f"{about}; only names change"
        elif share < 0.3:
            text = "" if stretch.names is None else str(len(stretch.names))
        title = f"{stretch.values[0]:g} to {stretch.values[-1]:g}: {', '.join(stretch.names or ()) or about}"
        parts.append(f'<span class="{kind}" style="flex:{width or 1}" title="{escape(title)}">{text}</span>')
    return f'<div class="vd-band">{"".join(parts)}</div>'


def _measured(view: View, name: str) -> list[Stretch] | None:
    # Without the slider's own value, so that its band stays while it moves.
    inputs = view.request.but(**Params().pick(name)), view.analysis.snapshot, view.analysis.missing
    measure = partial(stretches, analysis=view.analysis, request=view.request, name=name, held=view.analyses)
    return work.quietly(work.Task(f"band {name}", view.subject, inputs), measure, "idle")


def show_senses(view: View) -> None:
    colour = colours_of(view.subject, view.selection.bags)
    gallery.show_rows(_strip(view, bag, colour, 10) for bag in gallery.page_of(view.selection.bags, "tuned", 8))


def show_beside(before: View, view: View) -> None:
    old, new = (colours_of(view.subject, each.selection.bags) for each in (before, view))
    cells = [
        f'<div class="vd-column"><b>{title}</b><small>{wording(side.request.params)}</small></div>'
        for title, side in (("Pinned", before), ("Now", view))
    ]
    for relation in relate(before.selection.bags, view.selection.bags):
        if (heading := f'<div class="vd-kind vd-{relation.kind}">{escape(_sentence(relation))}</div>') not in cells:
            cells.append(heading)
        for side, bags, colour, kind in ((before, relation.old, old, "pinned"), (view, relation.new, new, "present")):
            cells.append(f'<div class="vd-{kind}">{"".join(_strip(side, bag, colour, 6) for bag in bags)}</div>')
    st.html(f'<div class="vd-beside">{"".join(cells)}</div>')


def _sentence(relation: Relation) -> str:
    old, new = (listed([f"“{bag.name}”" for bag in bags]) for bags in (relation.old, relation.new))
    return _SENTENCES[relation.kind].format(old=old, new=new)


def figure(view: View, before: View | None) -> str:
    """The accuracy now, beside that of the pinned setting."""
    now, then = (_accuracy(each) if each and each.is_current else None for each in (view, before))
    name = "Accuracy (ACA)" if view.analysis.scored_labels else "Held-out agreement"
    return f"{name}: **{f'{now.value:.1%}' if now else '–'}**" + (f", pinned {then.value:.1%}" if then else "")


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
