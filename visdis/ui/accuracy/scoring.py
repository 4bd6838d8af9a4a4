"""The parts of the Accuracy page: the figure, the mistakes and the sweeps."""

from collections import Counter
from collections.abc import Mapping, Sequence

import streamlit as st

from visdis.evaluation.accuracy import ACA, Accuracy
from visdis.evaluation.sweeps import GRIDS, Point, sweep
from visdis.params import TUNABLES, Params
from visdis.pipeline.workspace import most_calls
from visdis.ui.accuracy import accuracy_figures
from visdis.ui.shared import controls, figures, gallery, url, work
from visdis.ui.shared.gallery import Tile
from visdis.ui.shared.text import count, plain, section
from visdis.ui.shared.view import View

_SWEEPS = {"α × β": ("alpha", "beta"), "N": ("top_n",), "I(tq)": ("probes",), "γ": ("gamma",), "Rate": ("rate",)}


def show_accuracy(view: View, accuracy: Accuracy) -> None:
    low, high = accuracy.interval
    with st.grid(5, min_column_width=140, border=True):
        st.metric("ACA" if accuracy.name == ACA else "Agreement", f"{accuracy.value:.1%}")
        st.metric("95% interval", f"{100 * low:.0f}–{high:.0%}")
        st.metric("Senses", accuracy.senses, help="Splitting a meaning into several senses flatters the figure.")
        st.metric("Pictures scored", len(accuracy.answers))
        st.metric(
            "None of these",
            f"{accuracy.rejected:.0%}",
            help="They are scored by their nearest sense all the same.",
        )

    left, right = st.columns(2, gap="large")
    with left:
        section("By sense", "The share of each one's pictures that is classified rightly.")
        colour = label_colours(accuracy, view.colours)
        figures.show_bars(
            (name, n / total, f"{n} of {total}", colour[name]) for name, (n, total) in accuracy.counts.items()
        )
    with right:
        section("What is taken for what", "Click a cell to see its pictures.")
        table, cells = accuracy_figures.confusion(accuracy)
        numbered = {str(number): cell for number, cell in enumerate(cells)}
        if clicked := numbered.get(figures.show_clickable("confusion", table) or ""):
            st.session_state["cell"] = None if clicked == st.session_state.get("cell") else clicked
    if st.session_state.get("cell") in cells:
        truth, given = st.session_state["cell"]
        answers = [answer for answer in accuracy.answers if (answer.truth, answer.given) == (truth, given)]
        st.markdown(f"**{plain(truth)}, taken for {plain(given or accuracy_figures.UNTIED)}:** {len(answers)}")
    else:
        answers = [answer for answer in accuracy.answers if answer.given != answer.truth]
        st.markdown(f"**{count(len(answers), 'mistake' if accuracy.name == ACA else 'disagreement')}**")
    tiles = [Tile(answer.prediction.picture, f"{answer.truth} → {answer.prediction.nearest}") for answer in answers]
    gallery.show_paged(tiles, "answers", 96, 18)


def show_sweeps(view: View) -> None:
    offered = [
        title
        for title, (name, *_) in _SWEEPS.items()
        if url.span(view.source, name) in (None, (TUNABLES[name].low, TUNABLES[name].high))
    ]
    chosen = [name for name in st.query_params.get_all("sweeps") if name in offered]
    st.pills("Sweeps to run", offered, selection_mode="multi", default=chosen, **controls.bound("sweeps", chosen))
    if {"N", "I(tq)"} & set(chosen):
        view.confirm_cost(
            most_calls(view.source, view.request.but(top_n=max(GRIDS["top_n"]), probes=max(GRIDS["probes"])))
        )
    with st.grid(2, min_column_width=380, gap="medium"):
        for title in filter(chosen.__contains__, _SWEEPS):
            with st.container(border=True):
                _show_sweep(view, title, _SWEEPS[title])


def _show_sweep(view: View, title: str, names: Sequence[str]) -> None:
    params = view.request.params
    # Without the swept values, so that applying the best one keeps the sweep.
    request = view.request.but(**Params().pick(*names))
    task = work.Task(f"sweep {title}", view.subject, (request, view.analysis.snapshot))
    if (points := work.outcome(task, lambda pipeline: sweep(pipeline, request, names), slow=True)) is None:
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
    st.button(
        f"Apply the best: {wording}",
        key=f"best.{title}",
        on_click=url.set_params,
        args=(view.source,),
        kwargs=dict(best.setting),
    )


def _distance(point: Point, params: Params) -> float:
    return sum(abs(value / getattr(params, name) - 1) for name, value in point.setting.items())


def label_colours(accuracy: Accuracy, colours: Mapping[str | None, str]) -> dict[str, str]:
    """A label takes the colour of the sense that most of its pictures go to."""
    tally = Counter((answer.truth, answer.prediction.nearest) for answer in accuracy.answers)
    return {truth: colours[nearest] for (truth, nearest), _ in reversed(tally.most_common())}
