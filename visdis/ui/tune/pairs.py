"""Distinguish and select: how surely each pair of queries differs, and what α and β make of that."""

from itertools import combinations

import streamlit as st

from visdis.images.palette import GREY
from visdis.model.distinguish import chi
from visdis.model.matches import QueryStatus
from visdis.ui.shared import figures, gallery, url
from visdis.ui.shared.colouring import colours_of
from visdis.ui.shared.gallery import Tile, name_line
from visdis.ui.shared.text import count, section
from visdis.ui.shared.view import View
from visdis.ui.tune import distinctness

_CLOSEST = 6  # pairs
_CONTENDING = (QueryStatus.SENSE, QueryStatus.ALIAS, QueryStatus.SYNONYM, QueryStatus.UNSELECTED)


def show_margins(view: View) -> None:
    """What α and β move, even where the senses stay."""
    top, rho, params = view.analysis.top, view.analysis.evidence.rho, view.request.params
    if not (pairs := list(combinations(range(len(top)), 2))):
        return
    section(
        "How close the calls are",
        f"At α = {params.alpha:g}, {sum(rho[pair] < params.alpha for pair in pairs)} of {count(len(pairs), 'pair')} "
        f"of queries count as synonyms. β = {params.beta:g} sets the penalty D for keeping both of a pair.",
        r"D_{mn} = \chi(\rho_{mn}) = 1 - e^{-\beta(\rho_{mn} - \alpha)}",
        "ρ says how surely two queries show different things.",
    )
    # All pairs across one fork of the dendrogram are one call, which the best-matching pair stands for.
    barred = {at for at, each in enumerate(view.selection.outcomes) if each.status not in _CONTENDING}
    calls = {rho[pair]: pair for pair in reversed(pairs) if barred.isdisjoint(pair)}
    closest = [calls[value] for value in sorted(calls, key=lambda value: abs(value - params.alpha))[:_CLOSEST]]
    rows = [
        (f"{top[m].text} · {top[n].text}", rho[m, n] - params.alpha, float(chi(rho[m, n], params.alpha, params.beta)))
        for m, n in sorted(closest, key=rho.__getitem__)
    ]
    figures.show_clickable("curve", distinctness.curve(rho, params) + distinctness.margins(rows) * bool(rows))


def show_matrix(view: View) -> None:
    analysis, selection, params = view.analysis, view.selection, view.request.params
    if len(analysis.top) < 2:
        st.info("There are no two queries to compare. Raise N, or add your own queries on the Home page.")
        return
    colour = colours_of(view.subject, selection.bags)
    homes = {query: colour[bag.name] for bag in selection.bags for query in bag.queries}
    places = {query.text: place for place, query in enumerate(analysis.top)}
    pair = [places[text] for text in st.query_params.get_all("pair") if text in places]
    m, n = pair if len(pair) == 2 else (0, 1)

    section(
        "Which queries show the same thing",
        "Blue pairs differ, and orange pairs are synonyms. A dot marks a sense. Click a cell to see the pair.",
        r"\max_{g \in \{0,1\}^N} \; \lambda\,\phi^\top g + g^\top D\,g",
        "φ is each query's relevance, and g says which queries are kept.",
    )
    marks = {bag.name if bag.name in bag.queries else bag.queries[0]: colour[bag.name] for bag in selection.bags}
    if clicked := distinctness.show_matrix(analysis, params, marks, (m, n)):
        url.update(pair=[analysis.top[place].text for place in clicked])
        st.rerun()

    rho = analysis.evidence.rho[m, n]
    relation = (
        f"below α = {params.alpha:g}: synonyms" if rho < params.alpha else f"from α = {params.alpha:g} up: different"
    )
    section("One pair up close", f"These two are told apart with ρ = {rho:.3f}, which is {relation}.")
    gallery.show_rows(
        name_line(query.text, homes.get(query.text, GREY))
        + gallery.grid(map(Tile, (query.pictures or query.probes)[:10]), 60, "vd-line")
        for query in (analysis.top[m], analysis.top[n])
    )

    section("What became of each query")
    outcomes = sorted(selection.outcomes[: len(analysis.top)], key=lambda each: list(QueryStatus).index(each.status))
    lines = (name_line(each.query.text, homes.get(each.query.text, GREY), each.reason) for each in outcomes)
    gallery.show_rows(lines, "400px")
