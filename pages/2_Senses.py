"""Distinguish and select: which queries look different enough to be senses."""

import streamlit as st

from visdis.images.palette import GREY
from visdis.method.select import QueryStatus
from visdis.ui import controls, distinctness, editing, frame, gallery, hints, url
from visdis.ui.colouring import colours_of
from visdis.ui.gallery import Tile, name_line
from visdis.ui.text import count, plain, section

with frame.page("Senses", "Searches that show the same thing are merged, and each different thing becomes a sense."):
    view = frame.current_view()
    controls.tunables(
        "alpha", "beta", "lam", "gamma", "selection", more=["min_share", "coherence", "mixtures", "aliases", "groups"]
    )
    analysis, selection, params = view.analysis, view.selection, view.request.params
    colour = colours_of(view.subject, selection.bags)
    homes = {query: colour[bag.name] for bag in selection.bags for query in bag.queries}
    rows = [
        (q.text, d.status, why) for q, d, why in zip(analysis.top, selection.decisions, selection.reasons, strict=True)
    ]
    places = {query.text: place for place, query in enumerate(analysis.top)}
    pair = [places[text] for text in st.query_params.get_all("pair") if text in places]
    m, n = pair if len(pair) == 2 else (0, 1)

    chart, chosen = st.columns([5, 3], gap="medium")
    with chosen:
        section(count(len(selection.bags), "sense") + " selected", "" if selection.bags else selection.explanation)
        gallery.show_rows(
            name_line(bag.name, colour[bag.name], ", ".join(f"+ {alias}" for alias in bag.aliases))
            + gallery.grid(map(Tile, analysis.typical_first(bag)[:7]), 44, "vd-line")
            for bag in gallery.page_of(selection.bags, "senses", 8)
        )
    with chart:
        section(
            "Which queries show the same thing",
            "Blue pairs differ and orange pairs are merged. A dot marks a sense. Click a cell to see the pair.",
            r"\max_{g \in \{0,1\}^N} \; \lambda\,\phi^\top g + g^\top D\,g",
            "φ is each query's relevance, at most 1. g is relaxed to [0, 1] and cut at γ. Mended selection keeps only "
            "the negative part of D, and solves that exactly where it is small, so γ seldom matters to it.",
        )
        if len(analysis.top) < 2:
            st.info("There are no two queries to compare. Raise N, or add your own queries on the Home page.")
        else:
            marks = {text: homes[text] for text, status, _ in rows if status == QueryStatus.SENSE and text in homes}
            if clicked := distinctness.show_matrix(analysis, params, marks, (m, n)):
                url.update(pair=[analysis.top[place].text for place in clicked])
                st.rerun()
        st.info(plain(hints.about_selection(analysis, params)), icon=":material/lightbulb:")

    if len(analysis.top) > 1:
        rho = analysis.evidence.rho[m, n]
        pictures, curve = st.columns([5, 3], gap="medium")
        with pictures:
            relation = "one thing" if rho < params.alpha else "different things"
            sure = f"By looks alone, an SVM tells these two apart with a confidence of {analysis.by_look[m, n]:.0%}."
            section("One pair up close", f"{sure} In all, ρ = {rho:.2f}, so they count as {relation}.")
            gallery.show_rows(
                name_line(query.text, homes.get(query.text, GREY))
                + gallery.grid(map(Tile, query.pictures[:10]), 60, "vd-line")
                for query in (analysis.top[m], analysis.top[n])
            )
        with curve:
            section(
                "The penalty for synonyms",
                "Each dot is a pair. Below the threshold (α) its penalty grows with the steepness (β).",
                r"D_{mn} = \chi(\bar\rho) = 1 - e^{-\beta(\bar\rho - \alpha)}",
                "ρ is the mean probability that an SVM, trained on half of two queries' pictures, gives the "
                "right query on the other half. With meaning on, two looks of one thing stay below 0.6, "
                "and two meanings lie above it.",
            )
            distinctness.show_curve(analysis.evidence.rho, params)

    if any(bag.looks for bag in selection.bags):
        section("Looks within a sense", "These results mean the same, but look different.")
        editing.show_looks(view, colour)

    if rows:
        section("What became of each query")
        ordered = sorted(rows, key=lambda row: list(QueryStatus).index(row[1]))
        gallery.show_rows((name_line(text, homes.get(text, GREY), why) for text, _, why in ordered), "400px")

    section("Correct the senses", "A correction follows its sense through every slider. Undo it from the sidebar.")
    editing.edit_senses(view)
