"""The parts of the Accuracy page: the figure, the mistakes, the sweeps and labelling."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd
import streamlit as st

from visdis.evaluation.accuracy import ACA, Accuracy
from visdis.evaluation.sweeps import GRIDS, Point, sweep
from visdis.params import TUNABLES, Params
from visdis.pipeline.workspace import most_calls
from visdis.types import LONGEST_TEXT, Correction, Edit, tidy
from visdis.ui import accuracy_figures, controls, editing, figures, gallery, url, work
from visdis.ui.gallery import Tile
from visdis.ui.text import count, plain, section
from visdis.ui.view import View

_SWEEPS = {"α × β": ("alpha", "beta"), "N": ("top_n",), "I(tq)": ("probes",), "γ": ("gamma",), "Rate": ("rate",)}


def show_accuracy(view: View, accuracy: Accuracy) -> None:
    low, high = accuracy.interval
    with st.grid(4, min_column_width=150, border=True):
        st.metric("ACA" if accuracy.name == ACA else "Agreement", f"{accuracy.value:.1%}")
        st.metric("95% interval", f"{low:.0%} – {high:.0%}")
        st.metric("Senses", accuracy.senses, help="Splitting a meaning into several senses flatters the figure.")
        st.metric("Pictures scored", len(accuracy.answers))

    left, right = st.columns(2, gap="large")
    with left:
        section("By sense", "The share of each one's pictures that is classified rightly.")
        figures.show(accuracy_figures.by_sense(accuracy, _label_colours(view, accuracy)), "by-sense")
    with right:
        section("What is taken for what", "Click a cell to see its pictures.")
        figure, cells = accuracy_figures.confusion(accuracy)
        clicked = figures.show(figure, "confusion", clickable=True)
    if clicked is not None and clicked < len(cells):
        truth, given = cells[clicked]
        answers = [answer for answer in accuracy.answers if (answer.truth, answer.given) == (truth, given)]
        st.markdown(f"**{plain(truth)}, taken for {plain(given or accuracy_figures.UNTIED)}:** {len(answers)}")
    else:
        answers = [answer for answer in accuracy.answers if answer.given != answer.truth]
        st.markdown(f"**{count(len(answers), 'mistake' if accuracy.name == ACA else 'disagreement')}**")
    tiles = [Tile(answer.prediction.picture, f"{answer.truth} → {answer.prediction.nearest}") for answer in answers]
    gallery.show_paged(tiles, "answers", 96, 18)


def show_sweeps(view: View) -> None:
    chosen = [name for name in st.query_params.get_all("sweeps") if name in _SWEEPS]
    st.pills("Sweeps to run", list(_SWEEPS), selection_mode="multi", **controls.bound("sweeps", chosen))
    if {"N", "I(tq)"} & set(chosen):
        view.confirm_cost(
            most_calls(view.source, view.request.but(top_n=max(GRIDS["top_n"]), probes=max(GRIDS["probes"])))
        )
    with st.grid(2, min_column_width=380, gap="medium"):
        for title in filter(chosen.__contains__, _SWEEPS):
            with st.container(border=True):
                _show_sweep(view, title, _SWEEPS[title])


def label_results(view: View) -> None:
    """A table in which the user types the true sense of some of the keyword's results."""
    labels = {correction.target: correction.value for correction in view.request.edits(Edit.LABEL)}
    pictures = gallery.page_of(view.analysis.results, "labelling", 20)
    rows = pd.DataFrame(
        {"Picture": map(gallery.thumbnail, pictures), "True sense": [labels.get(p.id, "") for p in pictures]}
    )
    columns = {
        "Picture": st.column_config.ImageColumn(),
        "True sense": st.column_config.TextColumn(max_chars=LONGEST_TEXT),
    }
    with st.form("labels", border=False, clear_on_submit=True):
        typed = st.data_editor(
            rows, column_config=columns, disabled=["Picture"], hide_index=True, row_height=64, width=480
        )
        if st.form_submit_button("Save the labels"):
            pairs = zip(pictures, (tidy(text).lower() for text in typed["True sense"].fillna("")), strict=True)
            editing.correct(
                view, *(Correction(Edit.LABEL, p.id, text) for p, text in pairs if text and text != labels.get(p.id))
            )


def _show_sweep(view: View, title: str, names: Sequence[str]) -> None:
    params = view.request.params
    # Without the swept values, so that applying the best one keeps the sweep.
    request = view.request.but(**Params().pick(*names))
    task = work.Task(f"sweep {title}", view.subject, (request, view.analysis.snapshot))
    if (points := work.outcome(task, lambda pipeline: sweep(pipeline, request, names))) is None:
        return
    figure = (
        accuracy_figures.surface(points, params)
        if len(names) == 2
        else accuracy_figures.curve(points, names[0], params)
    )
    figures.show(figure, f"sweep.{title}")
    if len({point.accuracy for point in points}) == 1:
        st.caption(f"{title} makes no difference to the figure here, so no setting is best.")
        return
    best = max(points, key=lambda point: (point.accuracy or 0, -point.senses, -_distance(point, params)))
    wording = ", ".join(f"{TUNABLES[name].symbol or name} = {value:g}" for name, value in best.setting.items())
    st.button(f"Apply the best: {wording}", key=f"best.{title}", on_click=_apply, args=(view, best))


def _distance(point: Point, params: Params) -> float:
    return sum(abs(value / getattr(params, name) - 1) for name, value in point.setting.items())


def _apply(view: View, point: Point) -> None:
    for name, value in point.setting.items():
        url.put(name, value, getattr(url.base_params(view.source), name))


def _label_colours(view: View, accuracy: Accuracy) -> dict[str, str]:
    """A label takes the colour of the sense that most of its pictures go to."""
    tally = Counter((answer.truth, answer.prediction.nearest) for answer in accuracy.answers)
    return {truth: view.colours[nearest] for (truth, nearest), _ in reversed(tally.most_common())}
