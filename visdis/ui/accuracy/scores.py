"""One run's accuracy: the figure, its parts by sense, the confusion matrix and the mistakes."""

from collections import Counter
from html import escape

import streamlit as st

from visdis.evaluation.accuracy import ACA, Accuracy
from visdis.ui.shared import figures, gallery, overview
from visdis.ui.shared.gallery import Tile
from visdis.ui.shared.text import count, plain, section
from visdis.ui.shared.view import View

Cell = tuple[str, str | None]  # of the confusion matrix: the true label, and the one that was given

_NO_LABEL = "no label"


def show(view: View, accuracy: Accuracy) -> None:
    _show_figures(accuracy)
    left, right = st.columns(2, gap="large")
    with left:
        section("By sense", "The share of each one's pictures whose nearest sense is the right one.")
        colours = overview.label_colours(accuracy, view.colours)
        bars = []
        for label, (correct, total) in accuracy.counts.items():
            bars.append(figures.Bar(label, correct / total, f"{correct} of {total}", colours[label]))
        figures.show_bars(bars)
        untested = overview.untested_note(accuracy, view.result)
        if untested:
            st.caption(plain(untested))
    with right:
        section("What is taken for what", "Click a cell to see its pictures.")
        chosen = _pick_cell(accuracy)
    _show_answers(accuracy, chosen)


def _show_figures(accuracy: Accuracy) -> None:
    low, high = accuracy.interval
    with st.grid(5, min_column_width=140, border=True):
        st.metric("ACA" if accuracy.name == ACA else "Agreement", f"{accuracy.value:.1%}")
        st.metric("95% interval", f"{100 * low:.0f}–{high:.0%}")
        st.metric("Senses", accuracy.senses, help="Splitting one sense into several flatters the figure.")
        st.metric("Pictures scored", len(accuracy.answers))
        st.metric(
            "None of these", f"{accuracy.rejected:.0%}", help="They are scored by their nearest sense all the same."
        )


def _pick_cell(accuracy: Accuracy) -> Cell | None:
    """Show the confusion matrix, and return the cell that the user has clicked, if any."""
    markup, cells = _confusion_matrix(accuracy)

    def choose(part: str) -> None:
        clicked = cells.get(part)
        st.session_state["cell"] = None if clicked == st.session_state.get("cell") else clicked

    figures.show_clickable("confusion", markup, choose)
    chosen: Cell | None = st.session_state.get("cell")
    return chosen if chosen in cells.values() else None


def _confusion_matrix(accuracy: Accuracy) -> tuple[str, dict[str, Cell]]:
    """Return the HTML of the matrix, and its cells by what a click on each reports."""
    tally = Counter((answer.truth, answer.given) for answer in accuracy.answers)
    totals = {label: total for label, (_, total) in accuracy.counts.items()}
    other_columns = sorted({given for _, given in tally} - set(totals), key=str)
    columns = [*totals, *other_columns]
    corner = "Truly" if accuracy.name == ACA else "Found by"
    headings = "".join(f"<th>{escape(given or _NO_LABEL)}</th>" for given in columns)
    rows = [f"<tr><th>{corner} ↓<br>Taken for →</th>{headings}</tr>"]
    cells: dict[str, Cell] = {}
    for truth, total in totals.items():
        row = f"<th>{escape(truth)}</th>"
        for given in columns:
            part = str(len(cells))
            cells[part] = truth, given
            share = tally[truth, given] / total
            ink = "white" if share > 0.5 else "inherit"
            style = f"background:rgba(21,101,168,{0.08 + 0.92 * share:.2f});color:{ink}"
            row += f'<td data-part="{part}" style="{style}">{tally[truth, given] or ""}</td>'
        rows.append(f"<tr>{row}</tr>")
    return f'<table class="vd-confusion">{"".join(rows)}</table>', cells


def _show_answers(accuracy: Accuracy, cell: Cell | None) -> None:
    """Show the pictures of one cell of the matrix, or else all the mistakes."""
    if cell:
        truth, given = cell
        answers = [answer for answer in accuracy.answers if (answer.truth, answer.given) == cell]
        st.markdown(f"**{plain(truth)}, taken for {plain(given or _NO_LABEL)}:** {len(answers)}")
    else:
        answers = [answer for answer in accuracy.answers if answer.given != answer.truth]
        noun = "mistake" if accuracy.name == ACA else "disagreement"
        st.markdown(f"**{count(len(answers), noun)}**")
    tiles = [Tile(answer.prediction.picture, f"{answer.truth} → {answer.prediction.nearest}") for answer in answers]
    gallery.show_paged(tiles, "answers", size=96, page_size=18)
