"""A result at a glance: the senses' shares, their pictures, and any doubts."""

from collections import Counter
from collections.abc import Sequence

import streamlit as st

from visdis.evaluation.accuracy import Accuracy
from visdis.types import NONE_OF_THESE, Picture, Result, Sense
from visdis.ui.shared import gallery
from visdis.ui.shared.colours import Colours
from visdis.ui.shared.gallery import name_line
from visdis.ui.shared.text import count, listed, plain


def commonest_first(result: Result) -> list[Sense]:
    """Return the senses by their share of the results, which is their order on every page."""
    return sorted(result.senses, key=lambda sense: result.share(sense.name), reverse=True)


def names_in_order(result: Result) -> list[str]:
    """Return the senses' names, the commonest first."""
    return [sense.name for sense in commonest_first(result)]


def show_shares(result: Result, colours: Colours, *, legend: bool = True) -> None:
    """Show one bar that is divided by each sense's share of the results."""
    parts, names = [], []
    for name in (*names_in_order(result), None):
        if result.share(name):
            parts.append(f'<div style="--colour:{colours[name]};flex:{result.share(name):.4f}"></div>')
        names.append(name_line(name or NONE_OF_THESE, colours[name], f"{result.percentages[name]}%"))
    markup = f'<div class="vd-shares">{"".join(parts)}</div>'
    if legend:
        markup += f'<div class="vd-legend">{"".join(names)}</div>'
    st.html(markup)


def show_doubts(sentences: Sequence[str]) -> None:
    if sentences:
        st.caption("  \n".join(f":orange[:material/balance:] {plain(sentence)}" for sentence in sentences))


def mixed_results(result: Result, limit: int) -> list[Picture]:
    """Return some of the results, interleaved so that even the first few show every sense at its share."""
    sizes = Counter(prediction.sense for prediction in result.results)
    seen = Counter[str | None]()
    progress = {}  # how far through its sense's results each picture comes
    for prediction in result.results:
        progress[prediction.picture] = (seen[prediction.sense] + 0.5) / sizes[prediction.sense]
        seen[prediction.sense] += 1
    return gallery.showcase(result.analysis, sorted(progress, key=progress.__getitem__), limit)


def results_of(result: Result, sense: str | None) -> list[Picture]:
    """Return the keyword's results that are sorted into a sense, or into none."""
    return [prediction.picture for prediction in result.results if prediction.sense == sense]


def show_kept(result: Result, colours: Colours) -> None:
    """Show a row of each sense's kept pictures."""
    rows = []
    for sense in commonest_first(result):
        note = count(len(sense.kept), "picture")
        if sense.aliases:
            note += f", also as {', '.join(sense.aliases)}"
        pictures = gallery.showcase(result.analysis, [member.picture for member in sense.kept], 7)
        rows.append(name_line(sense.name, colours[sense.name], note) + gallery.strip(pictures, 64))
    gallery.show_rows(rows, "400px")


def untested_note(accuracy: Accuracy, result: Result) -> str:
    """Return a sentence that names the senses which stand for no label, or "" if there is none."""
    labels = {label.casefold() for label in accuracy.counts}
    tested = {answer.prediction.nearest for answer in accuracy.answers if answer.given == answer.truth}
    tested.update(name for name in result.names if name.casefold() in labels)  # even if all its pictures go astray
    untested = [name for name in result.names if name not in tested]
    if not untested:
        return ""
    return f"These pictures test {len(tested)} of the {accuracy.senses} senses, and not {listed(untested)}."


def label_colours(accuracy: Accuracy, colours: Colours) -> dict[str, str]:
    """Return, for each label, the colour of the sense that most of its pictures go to."""
    tally = Counter((answer.truth, answer.prediction.nearest) for answer in accuracy.answers)
    by_label: dict[str, str] = {}
    for (label, sense), _ in tally.most_common():
        by_label.setdefault(label, colours[sense])
    return by_label
