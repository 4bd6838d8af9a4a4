"""The steps of a presenter's walk through a run. Each is one sentence and one picture."""

from collections.abc import Callable
from html import escape
from itertools import chain, zip_longest

import streamlit as st

from visdis.evaluation.accuracy import ACA, Accuracy, assess
from visdis.model.matches import QueryStatus
from visdis.types import NONE_OF_THESE
from visdis.ui.accuracy.scoring import label_colours
from visdis.ui.shared import classifying, figures, gallery, overlays, overview
from visdis.ui.shared.gallery import Tile, name_line
from visdis.ui.shared.text import count, listed
from visdis.ui.shared.view import View

_LEFT_OUT = {
    QueryStatus.EMPTY: "too few clean pictures",
    QueryStatus.UNSELECTED: "adds nothing new",
    QueryStatus.DROPPED: "dropped by hand",
}


def _say(sentence: str) -> None:
    st.html(f'<p class="vd-say">{escape(sentence)}</p>')


def _briefly(reason: str) -> str:
    return "a copy" if reason.startswith("duplicate") else "something else" if reason.startswith("seems") else reason


def search(view: View) -> None:
    result = view.result
    _say(
        f"A search for “{view.request.keyword}” gives {count(len(result.results), 'picture')}, "
        "with nothing to say what each one shows."
    )
    gallery.show((Tile(each.picture) for each in overview.in_proportion(result)[:40]), 104, "vd-rows-3")


def senses(view: View) -> None:
    result, colour = view.result, view.colours
    names = sorted(result.names, key=lambda name: -result.share(name))
    _say(f"visdis finds {count(len(names), 'meaning')} in them" + (f": {listed(names)}." if len(names) <= 6 else "."))
    overview.show_shares(result, colour)
    size, least_width = (124, "100%") if len(names) <= 2 else (76, "440px")
    gallery.show_rows(
        (
            name_line(name, colour[name])
            + gallery.grid(
                [Tile(v.picture, colour=colour[name]) for v in result.results if v.sense == name][:8], size, "vd-line"
            )
            for name in names[:8]
        ),
        least_width,
    )


def reasons(view: View) -> None:
    analysis, selection, colour = view.result.analysis, view.result.selection, view.colours
    left = [each for each in selection.outcomes[: len(analysis.top)] if each.sense is None]
    groups = sum(query.is_group for query in analysis.top)
    searches = len(analysis.top) - groups
    compared = [count(searches, "narrower search", "narrower searches")] * bool(searches)
    compared += [count(groups, "group") + " of look-alike results"] * bool(groups)
    _say(f"It compared {listed(compared)}, joined those that show the same thing, and left out {len(left) or 'none'}.")
    taken, failed = st.columns([3, 2], gap="large") if left else (st.container(), st.container())
    size = 104 if len(selection.bags) <= 2 else 56
    kept = {member.picture.id for sense in view.result.senses for member in sense.kept}
    with taken:
        gallery.show_rows(
            (
                name_line(bag.name, colour[bag.name], "also as " * bool(bag.aliases) + ", ".join(bag.aliases[:3]))
                + gallery.grid([Tile(p) for p in bag.pictures if p.id in kept][:8], size, "vd-line")
                for bag in selection.bags[:5]
            ),
        )
    kinds = {outcome.status: outcome.query for outcome in reversed(left)}
    with failed:
        gallery.show_rows(
            name_line(query.text, colour[None], "left out: " + _LEFT_OUT.get(status, "rare in the results"))
            + gallery.grid(map(Tile, (query.pictures or query.probes)[:5]), 56, "vd-line")
            for status, query in [*kinds.items()][:3]
        )


def dropped(view: View) -> None:
    result = view.result
    members = [member for sense in result.senses for member in sense.members]
    out = sorted((m for m in members if not m.kept), key=lambda m: (m.reason.startswith("duplicate"), m.score))
    strays = [each for each in result.results if each.sense is None]
    _say(
        f"It throws out {len(out)} of the {count(len(members), 'picture')} that it collected for these meanings"
        + (f", and finds that {len(strays)} of the results show {NONE_OF_THESE}." if strays else ".")
    )
    tiles = {m.picture.id: Tile(m.picture, _briefly(m.reason)) for m in out[:12]}
    tiles |= {each.picture.id: Tile(each.picture, NONE_OF_THESE) for each in strays if each.picture.id not in tiles}
    gallery.show([*tiles.values()][:18], 124, "vd-whole vd-rows-2")


def boxes(view: View) -> None:
    result, colour = view.result, view.colours
    assert result.classifier
    _say("It finds where the thing is, though nobody drew a box for it.")
    turns = zip_longest(*([each for each in result.results if each.sense == name] for name in result.names))
    shown = list(filter(None, chain(*turns)))[:12]
    pictures = tuple(each.picture for each in shown)
    if (
        not pictures
        or (every := view.compute("story maps", lambda pipeline: pipeline.saliency(result, pictures), pictures)) is None
    ):
        return
    maps = every[range(len(shown)), [result.names.index(str(each.sense)) for each in shown]]
    peak, cut = overlays.peak_of(maps), result.classifier.cut
    tiles = (
        overlays.overlaid(v.picture, own, peak, 0.45, colour[v.sense], cut, str(v.sense))
        for v, own in zip(shown, maps, strict=True)
    )
    gallery.show(tiles, 164, "vd-whole vd-rows-2")


def accuracy(view: View) -> None:
    result = view.result
    if not (
        scored := view.compute(
            "assess", lambda pipeline: [assess(pipeline, result.request, result.analysis, result.selection.bags)]
        )
    ):
        return
    if (found := scored[0]) is None:
        _say("With one meaning and no answers to check against, there is nothing to measure yet.")
        return
    right, (low, high) = sum(right for right, _ in found.counts.values()), found.interval
    if found.name == ACA:
        _say(f"Tested on {len(found.answers)} pictures that it never learned from, it sorts {right} rightly.")
    else:
        _say(f"Of {len(found.answers)} pictures that were set aside, it sorts {right} back to where they came from.")
    colour = label_colours(found, view.colours)
    figures.show_bars(
        (
            (_as_shown(label, found), some / total, f"{some} of {total}", colour[label])
            for label, (some, total) in found.counts.items()
        ),
        "vd-large",
    )
    st.caption(
        f"That is {found.value:.0%} on average, and likely between {low:.0%} and {high:.0%} on other pictures."
        + " Nobody has checked these answers, so it is no true accuracy." * (found.name != ACA)
    )


def _as_shown(label: str, found: Accuracy) -> str:
    """The audience knows the senses' names, and has never seen the labels."""
    senses = (str(each.prediction.nearest) for each in found.answers if each.truth == each.given == label)
    return listed(list(dict.fromkeys(senses))) or f"{label} (missed)"


def your_own(view: View) -> None:
    _say("Now try a picture of your own.")
    if hits := classifying.ask_for_pictures(view):
        classifying.show_classified(view, hits)
    else:
        classifying.show_examples(view, 3)


STEPS: dict[str, Callable[[View], None]] = {
    "The search": search,
    "The meanings": senses,
    "Why these": reasons,
    "Thrown out": dropped,
    "Where it is": boxes,
    "How accurate": accuracy,
    "Your turn": your_own,
}
