"""Home: a keyword goes in, and its visual senses come out."""

import streamlit as st

from visdis.params import PRESETS
from visdis.ui.home import picker
from visdis.ui.shared import backend, defining, frame, overview, url
from visdis.ui.shared.text import count, plain, section


def show_run() -> None:
    picker.pick_subject()
    picker.suggest_keywords()
    picker.ask_for_keyword()
    view = frame.current_view()
    depth = dict.fromkeys(PRESETS["quick"])
    if view.source.live and not url.is_quick(view.source):
        st.button(
            "Back to the quick pass",
            type="tertiary",
            icon=":material/zoom_out:",
            on_click=url.update,
            kwargs=depth | {"preset": None},
        )
    result = view.result

    st.header(plain(result.selection.explanation if result.senses else view.why_no_senses), anchor=False)
    for warning in result.notes:
        st.warning(plain(backend.discreet(warning)), icon=":material/warning:")
    for sentence in overview.own_queries(result):
        st.info(plain(sentence), icon=":material/manage_search:")
    if result.analysis.reading:
        st.caption(plain(f"Read as {result.analysis.reading}."))
    if result.analysis.deferred:
        st.caption("Each query was judged by its first pictures. An export fetches the rest.")
    if url.is_quick(view.source):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption("This is a quick pass of about 500 pictures.", width="content")
            st.button(
                "Deepen to the paper's scale",
                icon=":material/zoom_in:",
                on_click=url.update,
                kwargs=depth | {"preset": "default"},
            )

    if result.results:
        overview.show_shares(result, view.colours)
        defining.show_absent(view)
        overview.show_doubts(result.doubts)
        overview.show_sorting(result, view.colours)
    if result.senses:
        section(
            "From words to a training set", "Queries are tried, the best become senses, and their pictures are cleaned."
        )
        overview.show_funnel(result)
        overview.show_senses(result, view.colours)
    if result.skipped:
        with st.expander(f"{count(len(result.skipped), 'file')} could not be used"):
            st.dataframe([{"File": each.file, "Reason": each.reason} for each in result.skipped])
    view.prepare_others()


with frame.page(
    "visdis", "One keyword, many meanings. visdis finds them in the search results, and sorts the pictures."
):
    # The list is drawn first, though it stands last, as a run that is slow or has failed ends the page.
    run = st.container()
    picker.show_earlier_runs()
    with run, frame.faults_explained():
        show_run()
