"""Step 2 of the Tune page: how surely each pair of candidates differs, and one pair's pictures."""

from html import escape
from itertools import combinations

import streamlit as st

from visdis.model.distinguish import chi
from visdis.ui.shared import figures, gallery, url
from visdis.ui.shared.gallery import name_line
from visdis.ui.shared.text import count
from visdis.ui.tune import chart
from visdis.ui.tune.setting import Setting

INTRODUCTION = (
    "How surely do two of them show different things? That chance is ρ.",
    "<var>D = χ(ρ) = 1 − e<sup>−β(ρ − α)</sup></var>D is a pair's distinctness. It is 0 where ρ equals α, close to 1 "
    "for different things, and steeply negative for synonyms.",
)


def show(now: Setting, before: Setting | None) -> None:
    top, params = now.analysis.top, now.params
    if len(top) < 2:
        st.caption(
            f"There are no two candidates to compare, so α = {params.alpha:g} and β = {params.beta:g} do nothing."
        )
        return
    texts = [query.text for query in top]
    named = [texts.index(text) for text in url.get_all("pair") if text in texts]
    chosen = (named[0], named[1]) if len(set(named)) == len(named) == 2 else None
    pairs = list(combinations(range(len(top)), 2))

    def choose(part: str) -> None:
        for first, second in pairs:
            if part == chart.part_name(first, second):
                is_open = chosen in ((first, second), (second, first))
                url.update_at_redraw(pair=None if is_open else [texts[first], texts[second]])

    figures.show_clickable("distinguish", chart.draw(now, before, chosen), choose)
    synonyms = sum(now.analysis.evidence.rho[pair] < params.alpha for pair in pairs)
    verb = "counts" if synonyms == 1 else "count"
    st.caption(
        f"At α = {params.alpha:g}, {count(synonyms, 'pair')} of {len(pairs)} {verb} as synonyms. "
        f"β = {params.beta:g} sets the penalty D for keeping both. Click a cell for its pictures."
    )
    if chosen:
        _show_pair(now, *chosen)


def _show_pair(now: Setting, first: int, second: int) -> None:
    params = now.params
    rho = now.analysis.evidence.rho[first, second]
    d = float(chi(rho, params.alpha, params.beta))
    if rho < params.alpha:
        verdict = f"under α = {params.alpha:g}, so they count as synonyms"
    else:
        verdict = f"not under α = {params.alpha:g}, so they count as different"
    sentence = f"ρ = {rho:.3f} is {verdict}. D = {chart.format_d(d)}."
    rows = []
    for index in (first, second):
        outcome = now.selection.outcomes[index]
        query = outcome.query
        pictures = gallery.showcase(now.analysis, (*query.results, *query.found, *query.probes), 6)
        rows.append(f"<div>{name_line(query.text, now.colours[outcome.sense])}{gallery.strip(pictures, 48)}</div>")
    st.html(f'<div class="vd-detail vd-pair"><p>{escape(sentence)}</p>{"".join(rows)}</div>')
