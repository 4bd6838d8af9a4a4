"""The senses beside the Tune page's steps, alone or against those of a pinned setting or of the paper's method."""

from dataclasses import replace
from html import escape
from typing import NamedTuple

import streamlit as st

from visdis.errors import VisdisError
from visdis.evaluation.settings import relate
from visdis.params import PRESETS, Params
from visdis.types import Bag, Request
from visdis.ui.shared import backend, controls, gallery, url
from visdis.ui.shared.text import count, plain
from visdis.ui.shared.view import View
from visdis.ui.tune import setting
from visdis.ui.tune.setting import SLIDERS, Setting

_PAPER_HELP = (
    "Runs the method as the paper prints it on the same keyword, with the same sliders. It has no lexicon and reads no "
    "text, so it needs pictures of every candidate from the source."
)


class Comparison(NamedTuple):
    """A second run to set beside the page's own."""

    view: View
    title: str
    own_title: str


def pick_comparison(view: View) -> Comparison | None:
    """Show the switch for the paper's method and the pin, and return what the user has asked to compare with."""
    params = view.request.params
    is_literal = params.selection == "literal"
    other_method = _other_method(view)
    with st.container(horizontal=True, vertical_alignment="center", gap="small", key="chips-compare"):
        label = "Beside the improved method" if is_literal else "Beside the paper's method"
        wants_other_method = other_method and controls.switch(label, "paper", help=_PAPER_HELP)
        pin = {"pinned": "_".join(f"{getattr(params, name):g}" for name in SLIDERS), "paper": None}
        st.button(
            "Pin", help="Keep this setting to compare with", icon=":material/push_pin:", on_click=url.update, kwargs=pin
        )
        pinned = _pinned(view)
        if pinned:
            st.button("Unpin", type="tertiary", on_click=url.update, kwargs={"pinned": None})
    limits = view.source.limits(view.request.keyword)
    if limits.note:
        st.caption(plain(limits.note))

    if other_method and wants_other_method:
        titles = ("Improved", "As in the paper") if is_literal else ("As in the paper", "Improved")
        return Comparison(view.with_request(other_method, "other method "), *titles)
    if pinned:
        return Comparison(view.with_request(pinned, "pinned "), "Pinned", "Now")
    return None


def _other_method(view: View) -> Request | None:
    """Return the run by the paper's method, or by the improved one if this is the paper's, if the source allows it."""
    if view.request.params.selection == "literal":
        switches = Params().pick(*PRESETS["literal"])
    else:
        switches = dict(PRESETS["literal"])
    within_limits = {name: value for name, value in switches.items() if _is_allowed(view, name, value)}
    return view.request.but(**within_limits) if "selection" in within_limits else None


def _pinned(view: View) -> Request | None:
    try:
        values = dict(zip(SLIDERS, map(float, url.get("pinned").split("_")), strict=True))
        if all(_is_allowed(view, name, value) for name, value in values.items()):
            return view.request.but(**values)
    except (ValueError, VisdisError):  # there is no pin, or a hand-edited link has spoilt it
        pass
    return None


def _is_allowed(view: View, name: str, value: object) -> bool:
    limits = url.limits(view.source, name)
    return limits is None or bool(limits[0] <= value <= limits[1])


def show(now: Setting, before: Setting | None, comparison: Comparison | None) -> None:
    if comparison:
        st.html(_side_by_side(setting.read(comparison.view), now, comparison))
        return
    summary = f'<div class="vd-total"><b>{count(len(now.selection.bags), "sense")}</b>{_accuracy(now)}</div>'
    changed = set[str]()
    if before:
        relations = [each for each in relate(before.selection.bags, now.selection.bags) if each.kind != "same"]
        changed = {bag.name for relation in relations for bag in relation.new}
        sentences = "; ".join(map(setting.describe_change, relations)) or "the same senses"
        move = setting.describe_move(before.params, now.params)
        style = "vd-kind" if relations else "vd-kind vd-same"
        summary += f'<div class="{style}">{escape(move)}: {escape(sentences)}.</div>'
    if not now.selection.bags:
        summary += f"<p>{escape(now.explanation)}</p>"
    st.html(summary + _doubts(now))

    # The pictures are an element of their own, which is not sent or drawn again while the senses stay the same.
    senses = []
    for bag in now.largest_first:
        style = "vd-present vd-changed" if bag.name in changed else "vd-present"
        senses.append(f'<div class="{style}">{_sense(now, bag)}</div>')
    st.html(f'<div class="vd-panel">{"".join(senses)}</div>')


def _doubts(side: Setting) -> str:
    """Return the HTML of the reasons to distrust a setting's senses, such as an N that cuts one off."""
    sentences = [backend.without_server_paths(warning) for warning in side.analysis.warnings]
    return "".join(f'<p class="vd-doubt">{escape(sentence)}</p>' for sentence in sentences)


def _side_by_side(other: Setting, now: Setting, comparison: Comparison) -> str:
    cells = []
    for title, side in ((comparison.title, other), (comparison.own_title, now)):
        heading = f"{title}: {count(len(side.selection.bags), 'sense')}"
        why_none = "" if side.selection.bags else f"<small>{escape(side.explanation)}</small>"
        cells.append(
            f'<div class="vd-column"><b>{heading}</b><small>{setting.describe(side.params)}</small>'
            f"{_accuracy(side)}{why_none}{_doubts(side)}</div>"
        )
    relations = relate(other.selection.bags, now.selection.bags)
    # The two methods have other candidates, and so other colours. A sense that both find takes this side's.
    colours = dict(other.colours)
    for relation in relations:
        if relation.kind in ("same", "renamed"):
            colours[relation.old[0].name] = now.colours[relation.new[0].name]
    other = replace(other, colours=colours)
    for relation in relations:
        heading = f'<div class="vd-kind vd-{relation.kind}">{escape(setting.describe_change(relation))}</div>'
        if heading not in cells:  # the unchanged senses share one
            cells.append(heading)
        cells.append(f'<div class="vd-other">{"".join(_sense(other, bag) for bag in relation.old)}</div>')
        cells.append(f'<div class="vd-present">{"".join(_sense(now, bag) for bag in relation.new)}</div>')
    return f'<div class="vd-beside">{"".join(cells)}</div>'


def _accuracy(side: Setting) -> str:
    """Return the HTML of a setting's accuracy, with what it means as a tooltip."""
    accuracy = side.cleaning.accuracy
    if not side.is_cleaned:
        return '<small class="vd-pending">Cleaning the pictures…</small>'
    if accuracy is None:
        return ""
    if side.analysis.scored_labels:
        name = "Accuracy (ACA)"
        about = "The share of labelled test pictures that is sorted rightly. Splitting a sense flatters it."
        scope = f" on {count(len(accuracy.counts), 'labelled sense')}"
    else:
        name = "Held-out agreement"
        about = "How often a picture that was left out of training goes back to its sense. Merging flatters it."
        scope = ""
    return f'<small title="{about}">{name}: <strong>{accuracy.value:.1%}</strong>{scope}</small>'


def _sense(side: Setting, bag: Bag) -> str:
    """Return the HTML of a sense's name and pictures. They run from typical to middling, so that a mixture shows."""
    # The kept pictures come after those, to give coloured ones in place of any that are black and white.
    pictures = [*side.analysis.spread(bag, 6), *side.cleaning.kept.get(bag.id, ())]
    kept = side.cleaning.kept.get(bag.id) if side.is_cleaned else None
    note = "" if kept is None else f"{len(kept)} kept"
    shown = gallery.showcase(side.analysis, pictures, 6)
    return gallery.name_line(bag.name, side.colours[bag.name], note) + gallery.strip(shown, 44)
