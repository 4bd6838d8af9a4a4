"""The band under a slider, which shows where along it the senses change, and a line on what the slider does."""

import json
from collections.abc import Sequence
from functools import cache, partial
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from visdis.evaluation.ranges import Stretch, stretches
from visdis.params import TUNABLES, Params
from visdis.sources.files.sample import SAMPLE
from visdis.ui.shared import work
from visdis.ui.shared.text import count
from visdis.ui.shared.view import View

EXAMPLES_FILE = Path(__file__).with_name("examples.json")  # made by scripts/find_slider_examples.py

_PURPOSES = {
    "top_n": "How many of the candidates go on to be compared.",
    "probes": "How many top pictures stand for each candidate.",
    "alpha": "Lower it to split senses, and raise it to merge them.",
    "beta": "How hard it is to keep both of two synonyms.",
}
_ALSO_MOVES = {
    "top_n": "the line below",
    "probes": "the bars",
    "alpha": "the dashed line and D",
    "beta": "the curve and D",
}
_MIN_SHARE_FOR_WORDS = 0.3  # of the band, for a part to say "3 senses" and not "3"
_MIN_SHARE_FOR_FIGURE = 0.03


def band(view: View, name: str) -> str:
    """Return the HTML under a slider. Its band is right for the present setting, or else hatched."""
    if view.request.senses:
        return '<div class="vd-under"><p class="vd-hint">You gave the senses, so no slider selects them.</p></div>'
    found = _stretches(view, name) if view.is_current else None
    if found:
        parts = _parts(found, getattr(view.request.params, name))
    else:
        parts = '<span class="vd-unknown" style="flex:1"></span>'
    hint = _PURPOSES[name]
    if found and not any(stretch.regrouped for stretch in found):
        what = "names, " if len(found) > 1 else ""
        hint = f"Here it moves only {what}{_ALSO_MOVES[name]}. {_example_link(view, name)}"
    return f'<div class="vd-under"><div class="vd-band">{parts}</div><p class="vd-hint">{hint}</p></div>'


def _stretches(view: View, name: str) -> list[Stretch] | None:
    # The key leaves out the slider's own value, so that its band stays while it moves.
    inputs = view.request.but(**Params().pick(name)), view.analysis.snapshot, view.analysis.missing
    measure = partial(stretches, analysis=view.analysis, request=view.request, name=name, held=view.analyses)
    return work.extra(work.Task(f"band {name}", view.subject, inputs), measure, "idle")


def _parts(found: Sequence[Stretch], present_value: float) -> str:
    steps = sum(len(stretch.values) for stretch in found)
    parts = []
    for stretch in found:
        width = float(len(stretch.values))
        for end in (found[0], found[-1]):
            if stretch is end:
                width -= 0.5  # the slider's track begins and ends in the middle of a step
        if stretch.names is None:
            style, words, figure = "vd-unknown", "not fetched", ""
        else:
            style = "vd-now" if present_value in stretch.values else ""
            words, figure = count(len(stretch.names), "sense"), str(len(stretch.names))
        text = ""
        if width / steps >= _MIN_SHARE_FOR_WORDS:
            text = words
        elif width / steps >= _MIN_SHARE_FOR_FIGURE:
            text = figure
        tooltip = f"{stretch.values[0]:g} to {stretch.values[-1]:g}: {', '.join(stretch.names or [words])}"
        parts.append(f'<span class="{style}" style="flex:{width or 1}" title="{escape(tooltip)}">{text}</span>')
    return "".join(parts)


def _example_link(view: View, name: str) -> str:
    """Return a link to a setting of the sample at which a slider decides the senses."""
    if name not in examples():
        return ""
    settings = examples()[name]
    if settings is None:
        return "It decides for no keyword of the sample."
    text = f"“{settings['keyword']}”"
    if "alpha" in settings:
        text += f" at {TUNABLES['alpha'].symbol} {settings['alpha']:g}"
    elif view.subject == (SAMPLE, settings["keyword"]):
        text += " at the defaults"
    address = "?" + urlencode({"source": SAMPLE, **settings})
    return f'It decides for <a href="{escape(address)}">{escape(text)}</a>.'


@cache
def examples() -> dict[str, dict[str, Any] | None]:
    """Return, for α, β and I(tq), a keyword and α of the sample at which it changes the senses, or None."""
    return dict(json.loads(EXAMPLES_FILE.read_bytes()))
