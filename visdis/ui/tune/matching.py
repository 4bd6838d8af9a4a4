"""Discover and match: which candidate queries show up in the keyword's results."""

import streamlit as st

from visdis.model.match import match_by_probes
from visdis.model.matches import QueryStatus
from visdis.params import Params
from visdis.types import QueryAnalysis
from visdis.ui.shared import controls, figures, gallery
from visdis.ui.shared.gallery import Tile
from visdis.ui.shared.text import count, plain, section
from visdis.ui.shared.view import View


def show(view: View) -> None:
    analysis, params = view.analysis, view.request.params
    if not analysis.queries:
        st.info("No candidate query was found. Add your own on the Home page, or try another keyword.")
        return

    if analysis.method.match is match_by_probes:
        section(
            "How well each candidate matches",
            f"Each candidate's top {count(params.probes, 'picture')} are compared with the keyword's "
            f"{len(analysis.results)} results. Bars count the matches (θ), and the blue ones go on.",
            r"\theta(tq) = \sum_{i=1}^{I(tq)} \big|\{x \in I(kw) : \cos(x_i, x) \ge \tau\}\big|",
            f"θ is 0 if the top pictures are unlike each other. Here τ = {analysis.corpus.threshold:.2f}.",
        )
    else:
        section(
            "How well each candidate matches",
            f"Each result goes to the candidate that fits it best, by its words and by its top "
            f"{count(params.probes, 'picture')}. Bars count each one's results (θ), and the blue ones go on.",
        )
    figures.show_theta(analysis)
    if hint := _hint(analysis, params):
        st.info(plain(hint), icon=":material/lightbulb:")

    section("One query up close", "Its top pictures, and the results that they match.")
    queries = {query.text: query for query in analysis.queries}
    query = queries[controls.choice("Query", "query", list(queries), width=320)]
    matched = analysis.corpus.sample[analysis.matches[analysis.queries.index(query)].matched]
    left, right = st.columns([2, 3], gap="medium")
    with left:
        st.markdown(f"**Top pictures**, with {query.theta} matches (θ)")
        gallery.show(map(Tile, query.probes), 72)
    with right:
        st.markdown(f"**{count(len(matched), 'result')} matched**")
        gallery.show_paged([Tile(analysis.index.pictures[row]) for row in matched], f"matched.{query.text}", 60)

    section(
        "All candidates", f"{len(analysis.queries)} of the {analysis.discovered} found were tried, the commonest first."
    )
    st.dataframe(
        [
            {
                "Query": q.text,
                "Came from": ", ".join(q.origins),
                "Matches (θ)": q.theta,
                "Goes on": not q.fault,
                "Pictures": len(q.pictures) or None,
            }
            for q in analysis.queries
        ],
        placeholder="",
    )


def _hint(analysis: QueryAnalysis, params: Params) -> str:
    """Why a slider may seem to do nothing."""
    queries = [query for query in analysis.queries if query.fault != QueryStatus.FEW]
    tried = len(queries)
    notes = []
    if all(query.fault != QueryStatus.BEYOND_N for query in queries):
        notes.append(f"Only {count(len(analysis.top), 'candidate')} can be compared, so N = {params.top_n} cuts none.")
    if short := sum(len(query.probes) < params.probes for query in queries):
        notes.append(f"{short} of {tried} candidates have fewer than I(tq) = {params.probes} pictures to probe with.")
    if len(analysis.results) < params.results:
        notes.append(f"There are {count(len(analysis.results), 'usable result')}, fewer than K = {params.results}.")
    return " ".join(notes)
