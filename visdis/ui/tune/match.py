"""Step 1 of the Tune page: a bar of θ for every candidate, and one candidate's pictures."""

from html import escape

import streamlit as st

from visdis.model.matches import QueryStatus
from visdis.params import Params
from visdis.types import QueryOutcome
from visdis.ui.shared import figures, gallery, url
from visdis.ui.shared.colours import FAINT
from visdis.ui.shared.gallery import Tile
from visdis.ui.shared.text import count
from visdis.ui.tune.setting import Setting

_MAX_MATCHES_SHOWN = 24


def introduction(params: Params) -> tuple[str, str]:
    """Return the question that the step answers, and its formula as HTML."""
    if params.selection == "literal":
        formula = (
            "<var>θ(q) = |{(p, x) : cos(p, x) ≥ τ}|</var>θ counts the similar pairs of a probe p, which is one of the "
            "candidate's top I(tq) pictures, and a result x. It is 0 if the probes are unlike each other."
        )
    else:
        formula = (
            "<var>θ(q) = |{x : q fits x best}|</var>Each result x goes to the candidate q that fits it best, by q's "
            "words and by its probes, which are its top I(tq) pictures. The result nearest to each probe counts too."
        )
    return "How many of the results show each candidate phrase? That number is θ.", formula


def show(now: Setting, before: Setting | None) -> None:
    if not now.analysis.queries:
        st.caption("No candidate was found. Add your own queries on the Home page, or try another keyword.")
        return
    chosen = url.get("query")

    def choose(text: str) -> None:
        url.update_at_redraw(query=None if text == chosen else text)

    figures.show_clickable("theta", _bars(now, before, chosen), choose)
    texts = [query.text for query in now.analysis.queries]
    if chosen in texts:
        _show_candidate(now, texts.index(chosen))


def _bars(now: Setting, before: Setting | None, chosen: str) -> str:
    """Return the HTML of the bars: the compared candidates, a line, and then the others."""
    compared_count = len(now.analysis.top)
    compared, others = now.selection.outcomes[:compared_count], now.selection.outcomes[compared_count:]
    others_in_order = sorted(others, key=lambda outcome: outcome.status != QueryStatus.BEYOND_N)
    longest = max(max(query.theta for query in now.analysis.queries), 1)
    above = "".join(_bar(outcome, longest, now, before, chosen) for outcome in compared)
    below = "".join(_bar(outcome, longest, now, before, chosen) for outcome in others_in_order)
    line = f'<div class="vd-cut"><b>{_cut_label(now)}</b><span>Click a bar for its pictures</span></div>'
    return f'<div class="vd-theta">{above}</div>{line}<div class="vd-theta vd-below">{below}</div>'


def _cut_label(now: Setting) -> str:
    top_n, compared = now.params.top_n, len(now.analysis.top)
    if compared > top_n:
        return f"The top N = {top_n} go on, and {compared - top_n} of yours"
    if compared == top_n:
        return f"The top N = {top_n} go on"
    return f"N = {top_n} cuts none: those below match too few results, or the wrong ones"


def _bar(outcome: QueryOutcome, longest: int, now: Setting, before: Setting | None, chosen: str) -> str:
    query = outcome.query
    classes = ["vd-left-out" if query.exclusion else "vd-compared"]
    if query.text == chosen:
        classes.append("vd-chosen")
    change = ""
    earlier = next((old for old in before.analysis.queries if old.text == query.text), None) if before else None
    if before and (earlier is None or bool(earlier.exclusion) != bool(query.exclusion)):
        classes.append("vd-changed")
    if earlier and earlier.theta != query.theta:
        change = f"<em>{query.theta - earlier.theta:+d}</em>"
    colour = FAINT if query.exclusion else now.colours[outcome.sense]
    text = escape(query.text)
    return (
        f'<button class="{" ".join(classes)}" data-part="{text}" title="{text}: {escape(outcome.reason)}" '
        f'style="--part:{query.theta / longest:.1%};--colour:{colour}">'
        f"<span>{text}</span><i>{change}</i><b>{query.theta}</b></button>"
    )


def _show_candidate(now: Setting, index: int) -> None:
    """Show a candidate's probes beside the results that it matched."""
    analysis = now.analysis
    query = analysis.queries[index]
    rows = analysis.corpus.sample[analysis.matches[index].matched]
    matched = gallery.coloured_first([analysis.index.pictures[row] for row in rows], lambda picture: picture)
    probes_title = f"Its {count(len(query.probes), 'probe picture')}"
    matches_title = f"The {count(len(matched), 'result')} that it matched"
    if len(matched) > _MAX_MATCHES_SHOWN:
        matches_title += f", of which {_MAX_MATCHES_SHOWN} are shown"
    st.html(
        f'<div class="vd-detail"><p><b>{escape(query.text)}</b> came from: {escape(", ".join(query.origins))}</p>'
        f"<div><small>{probes_title}</small>{gallery.grid(map(Tile, query.probes), 48)}</div>"
        f"<div><small>{matches_title}</small>{gallery.grid(map(Tile, matched[:_MAX_MATCHES_SHOWN]), 48)}</div></div>"
    )
