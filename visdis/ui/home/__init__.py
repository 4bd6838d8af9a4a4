"""The Home page: a search box, and the senses that the search holds."""

import re
from html import escape

import streamlit as st

from visdis.model.matches import QueryStatus
from visdis.params import PRESETS
from visdis.sources.queries.lexicon import look_up
from visdis.sources.queries.mining import canonical
from visdis.types import NONE_OF_THESE, Picture, Result
from visdis.types.definition import definitions
from visdis.ui.home import earlier_runs, picker
from visdis.ui.shared import backend, frame, gallery, overview, url, work
from visdis.ui.shared.gallery import Tile
from visdis.ui.shared.text import count, plain, section
from visdis.ui.shared.view import View

_MIN_PICTURES_PER_CARD = 6
_PICTURES_ON_WIDE_CARDS = 20  # in all, which fills two rows if one or two senses share the page
_NEXT_PAGES = {
    "Story": ("Present it in seven steps", "slideshow"),
    "Tune": ("See why, and tune it", "tune"),
    "Senses": ("Check every picture", "photo_library"),
    "Use": ("Classify or export", "download"),
}


def show() -> None:
    # The earlier runs are drawn first, though they stand last, as a run that is slow or has failed ends the page.
    above = st.container()
    earlier_runs.show()
    with above, frame.faults_explained():
        picker.show()
        _show_run()


def _show_run() -> None:
    while_waiting = st.empty()
    view = frame.current_view()
    if view.source.live and not url.is_quick(view.source):
        _offer_depth("Back to the quick pass", "zoom_out", preset=None)
    if work.last("result", view.subject) is None:
        while_waiting.html(_possible_senses(view))
    result = view.result
    while_waiting.empty()

    headline, _, advice = view.explanation(result.selection).partition(". ")
    st.header(plain(headline.removesuffix(".")), anchor=False)
    if advice:
        st.markdown(plain(advice))
    for note in result.notes:
        st.warning(plain(backend.without_server_paths(note)), icon=":material/warning:")
    _show_own_queries(result)
    if result.senses:
        overview.show_shares(result, view.colours, legend=False)
        _show_cards(view)
    _show_absent(view)
    overview.show_doubts(result.doubts)
    _show_depth(view)
    if result.results:
        section("What the search returns", _reading(result))
        st.html(gallery.strip(overview.mixed_results(result, 18), 58))
    if result.senses:
        section(
            "From words to a training set", "Phrases are tried, the best become senses, and their pictures are cleaned."
        )
        _show_funnel(result)
        with st.container(horizontal=True, key="next"):
            for page, (label, icon) in _NEXT_PAGES.items():
                frame.link(page, label, url.carried(), icon=f":material/{icon}:")
    if result.skipped:
        with st.expander(f"{count(len(result.skipped), 'file')} could not be used"):
            st.dataframe([{"File": skipped.file, "Reason": skipped.reason} for skipped in result.skipped])
    view.prepare_other_keywords()


def _possible_senses(view: View) -> str:
    """Return the HTML of the senses that the lexicon gives the keyword, which are known before any picture is."""
    keyword = view.request.keyword
    entry = look_up(keyword, view.pipeline.options.lexicon_files)
    cards = []
    for sense in entry:
        cards.append(f"<div><b>{escape(sense.query)}</b><small>{escape(sense.glosses[0])}</small></div>")
    title = f"“{keyword}” may mean…" if entry else f"Looking for “{keyword}”…"
    return f'<h2 class="vd-waiting">{escape(title)}</h2><div class="vd-possible">{"".join(cards)}</div>'


def _show_cards(view: View) -> None:
    """Show a card for each sense, the commonest first, and one for the results that fit none."""
    result = view.result
    cards = []
    for sense in overview.commonest_first(result):
        kept = [member.picture for member in sense.kept]
        note = f"{count(len(kept), 'picture')} kept"
        cards.append(_card(view, sense.name, kept + overview.results_of(result, sense.name), note))
    strays = overview.results_of(result, None)
    if strays:
        cards.append(_card(view, None, strays, f"{count(len(strays), 'result')} set aside"))
    st.html(f'<div class="vd-cards">{"".join(cards)}</div>')


def _card(view: View, sense: str | None, pictures: list[Picture], note: str) -> str:
    limit = max(_MIN_PICTURES_PER_CARD, _PICTURES_ON_WIDE_CARDS // len(view.result.senses))
    shown = gallery.showcase(view.result.analysis, pictures, limit)
    return (
        f'<div class="vd-card" style="--colour:{view.colours[sense]}">'
        f"<header><b>{escape(sense or NONE_OF_THESE)}</b><span>{view.result.percentages[sense]}%</span></header>"
        f"{gallery.grid(map(Tile, shown), 96, 'vd-rows-2')}<small>{note}</small></div>"
    )


def _show_absent(view: View) -> None:
    """List the senses that the word has and the results lack, each as a button that searches for it anyway."""
    added = {definition.name for definition in definitions(view.request.add)}
    absent = [name for name in view.result.selection.absent if name not in added]
    if not absent:
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="chips-absent"):
        st.caption("Not in these results:", width="content")
        for name in absent:
            words = re.sub(r"[/\\=]", " ", name)  # which would make a path or a name of it
            st.button(
                plain(name),
                f"absent.{name}",
                help="Search for it anyway",
                icon=":material/add:",
                on_click=url.append,
                args=("add", [words]),
            )


def _show_own_queries(result: Result) -> None:
    reasons: dict[str, str] = {}
    for outcome in result.selection.outcomes:
        reasons.setdefault(canonical(outcome.query.text), outcome.reason)
    for query in result.request.queries:
        reason = reasons.get(canonical(query), "it was not tried")
        st.info(plain(f"Your query “{query}”: {reason}."), icon=":material/manage_search:")


def _reading(result: Result) -> str:
    sentence = f"{count(len(result.results), 'picture')}, with the senses mixed." if len(result.senses) > 1 else ""
    if result.analysis.reading:
        sentence += f" The source was read as {result.analysis.reading}."
    return sentence.strip()


def _show_depth(view: View) -> None:
    """Say how much of a web source was read, and offer to read more if there is more."""
    analysis = view.result.analysis
    if analysis.deferred:
        st.caption("Each query was judged by its first pictures. An export fetches the rest.")
    if url.is_quick(view.source) and _was_cut_short(view.result):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"This is a quick pass of {count(len(analysis.index.row), 'picture')}.", width="content")
            _offer_depth("Deepen to the paper's scale", "zoom_in", preset="default")


def _was_cut_short(result: Result) -> bool:
    """Return whether the run reached one of its limits, so that a deeper one could find more."""
    analysis, params = result.analysis, result.request.params
    if not analysis.results:
        return False
    unusable = len(analysis.skipped)
    return (
        len(analysis.results) + unusable >= params.results
        or any(query.found and len(query.found) + unusable >= params.pictures for query in analysis.top)
        or any(query.exclusion == QueryStatus.BEYOND_N for query in analysis.queries)
        or analysis.discovered > len(analysis.queries)
    )


def _offer_depth(label: str, icon: str, preset: str | None) -> None:
    settings = {**dict.fromkeys(PRESETS["quick"]), "preset": preset}
    st.button(label, type="tertiary", icon=f":material/{icon}:", on_click=url.update, kwargs=settings)


def _show_funnel(result: Result) -> None:
    candidates = max(result.analysis.discovered, 1)
    compared, senses = len(result.analysis.top), len(result.senses)
    kept = sum(len(sense.kept) for sense in result.senses)
    gathered = sum(len(sense.members) for sense in result.senses)
    stages = [
        (result.analysis.discovered, "candidate phrases", 1.0),
        (compared, "match the results", compared / candidates),
        (senses, "selected as senses", senses / candidates),
        (kept, f"pictures kept, of {gathered:,}", kept / max(gathered, 1)),
    ]
    cards = []
    for number, caption, share in stages:
        cards.append(f'<div><b>{number:,}</b><small>{caption}</small><i style="--part:{share:.0%}"></i></div>')
    st.html(f'<div class="vd-funnel">{"".join(cards)}</div>')
