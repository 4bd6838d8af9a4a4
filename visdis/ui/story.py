"""The Story page: a presenter's walk through a run. Each step is one sentence and one picture."""

from collections.abc import Callable
from html import escape
from itertools import chain, zip_longest

import streamlit as st

from visdis.evaluation.accuracy import ACA, Accuracy
from visdis.model.matches import QueryStatus
from visdis.types import NONE_OF_THESE, Member
from visdis.ui.shared import classifying, figures, frame, gallery, overlays, overview, url
from visdis.ui.shared.gallery import Tile, name_line
from visdis.ui.shared.text import count, listed, plain
from visdis.ui.shared.view import View

_WHY_LEFT_OUT = {
    QueryStatus.EMPTY: "too few clean pictures",
    QueryStatus.UNSELECTED: "adds nothing new",
    QueryStatus.DROPPED: "dropped by hand",
    QueryStatus.RARE: "rare in the results",
}


def show() -> None:
    view = frame.current_view()
    view.require_senses()
    numbers = [str(number) for number in range(1, len(_STEPS) + 1)]
    step = int(url.get("step")) if url.get("step") in numbers else 1
    title, show_step = _STEPS[step - 1]
    with st.container(horizontal=True, vertical_alignment="center", key="steps"):
        st.markdown(f"**{step} of {len(_STEPS)}** · {title}", width="stretch")
        st.button("Back", shortcut="Left", disabled=step == 1, on_click=url.update, kwargs={"step": step - 1})
        is_last = step == len(_STEPS)
        st.button(
            "Next", type="primary", shortcut="Right", disabled=is_last, on_click=url.update, kwargs={"step": step + 1}
        )
    with st.container(key="story"):
        show_step(view)


def _say(sentence: str) -> None:
    st.html(f'<p class="vd-say">{escape(sentence)}</p>')


def _show_search(view: View) -> None:
    pictures = count(len(view.result.results), "picture")
    _say(f"A search for “{view.request.keyword}” gives {pictures}, with nothing to say what each one shows.")
    gallery.show(map(Tile, overview.mixed_results(view.result, 36)), 104, "vd-rows-3")


def _show_senses(view: View) -> None:
    result, colours = view.result, view.colours
    names = overview.names_in_order(result)
    naming = f": {listed(names)}" if len(names) <= 6 else ""
    _say(f"visdis finds {count(len(names), 'sense')} in them{naming}.")
    overview.show_shares(result, colours)
    size, min_width = (124, "100%") if len(names) <= 2 else (88, "440px")
    rows = []
    for name in names[:8]:
        pictures = gallery.showcase(result.analysis, overview.results_of(result, name), 8)
        tiles = [Tile(picture, colour=colours[name]) for picture in pictures]
        rows.append(name_line(name, colours[name]) + gallery.grid(tiles, size, "vd-line"))
    gallery.show_rows(rows, min_width)


def _show_reasons(view: View) -> None:
    result = view.result
    analysis = result.analysis
    left_out = [outcome for outcome in result.selection.outcomes[: len(analysis.top)] if outcome.sense is None]
    groups = sum(query.is_group for query in analysis.top)
    compared = []
    if len(analysis.top) > groups:
        compared.append(count(len(analysis.top) - groups, "narrower phrase"))
    if groups:
        compared.append(f"{count(groups, 'group')} of similar results")
    rest = len(left_out) or "none"
    _say(f"It compared {listed(compared)}, joined those that show the same thing, and left out {rest}.")

    sense_rows = []
    for sense in overview.commonest_first(result)[:5]:
        note = f"also as {', '.join(sense.aliases[:3])}" if sense.aliases else ""
        pictures = gallery.showcase(analysis, [member.picture for member in sense.kept], 10)
        size = 104 if len(result.senses) <= 2 else 64
        sense_rows.append(name_line(sense.name, view.colours[sense.name], note) + gallery.strip(pictures, size))
    if not left_out:
        gallery.show_rows(sense_rows, "100%" if len(sense_rows) <= 2 else "440px")
        return
    left_out_rows = []
    for outcome in left_out[:3]:
        query = outcome.query
        note = f"left out: {_WHY_LEFT_OUT.get(outcome.status, outcome.reason)}"
        pictures = gallery.showcase(analysis, query.pictures or query.probes, 5)
        left_out_rows.append(name_line(query.text, view.colours[None], note) + gallery.strip(pictures, 64))
    for column, rows in zip(st.columns([3, 2], gap="large"), (sense_rows, left_out_rows), strict=True):
        with column:
            gallery.show_rows(rows)


def _show_dropped(view: View) -> None:
    result = view.result
    members = [member for sense in result.senses for member in sense.members]
    dropped = [member for member in members if not member.kept]
    strays = overview.results_of(result, None)
    gathered = count(len(members), "picture")
    sentence = f"It throws out {len(dropped) or 'none'} of the {gathered} that it collected for these senses"
    if strays:
        sentence += f", and finds that {len(strays)} of the results show {NONE_OF_THESE}"
    _say(f"{sentence}.")

    dropped.sort(key=lambda member: (_short_reason(member) == "a copy", member.score))
    captions = {member.picture: _short_reason(member) for member in dropped[:12]}
    for picture in strays:
        captions.setdefault(picture, NONE_OF_THESE)
    pictures = gallery.showcase(result.analysis, captions, 16)
    gallery.show([Tile(picture, captions[picture]) for picture in pictures], 124, "vd-whole vd-rows-2")


def _short_reason(member: Member) -> str:
    if member.reason.startswith("duplicate"):
        return "a copy"
    if member.reason.startswith("seems"):
        return "something else"
    return member.reason


def _show_boxes(view: View) -> None:
    result = view.result
    assert result.classifier
    _say("It finds where the thing is, though nobody drew a box for it.")
    by_sense = []
    for name in overview.names_in_order(result):
        own = gallery.showcase(result.analysis, overview.results_of(result, name), 12)
        by_sense.append([(picture, name) for picture in own])
    in_turns = chain.from_iterable(zip_longest(*by_sense))
    shown = [pair for pair in in_turns if pair][:12]
    if not shown:
        return
    pictures = tuple(picture for picture, _ in shown)
    all_maps = view.compute("story maps", lambda pipeline: pipeline.saliency(result, pictures), pictures)
    if all_maps is None:
        return
    maps = all_maps[range(len(shown)), [result.names.index(name) for _, name in shown]]
    overlay = overlays.Overlay(overlays.typical_peak(maps), result.classifier.cut, opacity=0.45)
    tiles = []
    for (picture, name), saliency in zip(shown, maps, strict=True):
        tiles.append(overlay.tile(picture, saliency, view.colours[name], name))
    gallery.show(tiles, 164, "vd-whole vd-rows-2")


def _show_accuracy(view: View) -> None:
    accuracy = view.accuracy()
    if accuracy is None:
        _say("With one sense and no answers to check against, there is nothing to measure yet.")
        return
    _say(accuracy_sentence(accuracy))
    colours = overview.label_colours(accuracy, view.colours)
    bars = []
    for label, (_, total) in accuracy.counts.items():
        matched = [answer for answer in accuracy.answers if answer.truth == answer.given == label]
        right = sum(answer.prediction.sense is not None for answer in matched)
        # The audience knows the senses' names, and has never seen the labels.
        senses = list(dict.fromkeys(str(answer.prediction.nearest) for answer in matched))
        bars.append(
            figures.Bar(listed(senses) or f"{label} (missed)", right / total, f"{right} of {total}", colours[label])
        )
    figures.show_bars(bars, "vd-large")

    low, high = accuracy.interval
    notes = [overview.untested_note(accuracy, view.result)]
    notes.append(
        f"Made to choose a sense for every picture, it scores {accuracy.value:.0%} on average, and would likely "
        f"score {low:.0%} to {high:.0%} on other pictures."
    )
    if accuracy.name != ACA:
        notes.append("Nobody has checked these answers, so that is no true accuracy.")
    st.caption(plain(" ".join(notes).strip()))


def accuracy_sentence(accuracy: Accuracy) -> str:
    """Return how many test pictures are sorted rightly. One that is called "none of these" is not."""
    answered = [answer for answer in accuracy.answers if answer.prediction.sense is not None]
    right = sum(answer.given == answer.truth for answer in answered)
    total = len(accuracy.answers)
    if accuracy.name == ACA:
        sentence = f"Tested on {total} pictures that it never learned from, it sorts {right} rightly"
    else:
        sentence = f"Of {total} pictures that were set aside, it sorts {right} back to where they came from"
    if len(answered) < total:
        sentence += f", and calls {total - len(answered)} “{NONE_OF_THESE}”"
    return f"{sentence}."


def _show_own_pictures(view: View) -> None:
    _say("Now try a picture of your own.")
    hits = classifying.ask_for_pictures(view)
    if hits:
        classifying.show_classified(view, hits)
    else:
        st.caption("Until you do, here are some of the results:")
        classifying.show_examples(view, 3)


_STEPS: list[tuple[str, Callable[[View], None]]] = [
    ("The search", _show_search),
    ("The senses", _show_senses),
    ("Why these", _show_reasons),
    ("Thrown out", _show_dropped),
    ("Where it is", _show_boxes),
    ("How accurate", _show_accuracy),
    ("Your turn", _show_own_pictures),
]
