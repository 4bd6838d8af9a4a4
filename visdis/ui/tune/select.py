"""Step 3 of the Tune page: what became of every candidate, in a sentence each."""

from collections.abc import Iterable
from html import escape

import streamlit as st

from visdis.params import Params
from visdis.types import QueryOutcome
from visdis.ui.shared.gallery import name_line
from visdis.ui.shared.text import count
from visdis.ui.tune.setting import Setting


def introduction(params: Params) -> tuple[str, str]:
    """Return the question that the step answers, and its formula as HTML."""
    d = "D" if params.selection == "literal" else "min(D, 0)"
    formula = (
        f"<var>max λ φ<sup>T</sup>g + g<sup>T</sup> {d} g</var>g says which candidates are kept. Each earns its "
        "relevance φ, which grows with θ, and each pair of synonyms costs its D. λ weighs the one against the other."
    )
    return "Which candidates cover the most results, with no two synonyms?", formula


def show(now: Setting) -> None:
    outcomes = now.selection.outcomes
    blocks = []
    for bag in now.largest_first:
        own = [outcome for outcome in outcomes if outcome.sense == bag.name]
        note = f"also: {', '.join(bag.aliases)}" if bag.aliases else ""
        blocks.append(f"<section>{name_line(bag.name, now.colours[bag.name], note)}{_sentences(own)}</section>")
    markup = f'<div class="vd-outcomes">{"".join(blocks)}</div>'
    left_out = [outcome for outcome in outcomes if outcome.sense is None]
    if left_out:
        heading = name_line("Left out", now.colours[None], count(len(left_out), "candidate"))
        markup += f'<div class="vd-outcomes-left-out">{heading}{_sentences(left_out)}</div>'
    st.html(markup)


def _sentences(outcomes: Iterable[QueryOutcome]) -> str:
    items = [f"<li><span>{escape(each.query.text)}</span>: {escape(each.reason)}.</li>" for each in outcomes]
    return f'<ul class="vd-sentences">{"".join(items)}</ul>'
