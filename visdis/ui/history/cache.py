"""What is stored for each keyword, and removing it."""

import streamlit as st

from visdis.errors import VisdisError
from visdis.types import Request
from visdis.ui.shared import backend, frame, url, work
from visdis.ui.shared.text import count, plain, section


def show() -> None:
    upkeep = backend.pipeline().store.upkeep
    usages = upkeep.usage()
    if not usages:
        st.info("The cache is empty. Run a keyword on the Home page.")
        return
    total = f"{upkeep.size() / 1e6:,.1f} MB for {count(len(usages), 'keyword')}"
    section(total, "What two keywords share counts for both.")
    rows = [
        {
            "Keyword": usage.keyword,
            "Searches": usage.searches,
            "Corrections": usage.corrections,
            "Searches and pictures": usage.kept / 1e6,
            "Can be recomputed": usage.recomputable / 1e6,
        }
        for usage in usages
    ]
    megabytes = st.column_config.NumberColumn(format="%.1f MB")
    st.dataframe(rows, column_config={"Searches and pictures": megabytes, "Can be recomputed": megabytes})

    section(
        "Make room",
        "Cleaning drops only what can be recomputed. Forgetting drops searches, pictures and corrections too.",
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        keywords = [usage.keyword for usage in usages]
        keyword = st.selectbox("Keyword", keywords, None, placeholder="All keywords", width=280)
        wants_cleaning = st.button("Clean", icon=":material/mop:")
        if st.button("Forget", icon=":material/delete:", disabled=keyword is None) and keyword:
            _confirm_forgetting(keyword)
    if wants_cleaning:
        with st.spinner("Making room"):
            work.forget(keyword)
            upkeep.clean(keyword)
        st.rerun()


@st.dialog("Forget this keyword?")
def _confirm_forgetting(keyword: str) -> None:
    st.markdown(f"The searches, uploads and corrections of **{plain(keyword)}** cannot be had back.")
    if not st.button("Forget it for good", type="primary"):
        return
    with frame.faults_explained():
        was_open = _is_open(keyword)
        work.forget(keyword)
        backend.pipeline().store.upkeep.forget(keyword)
        if was_open:  # or Home would ask for its deleted uploads, or search for it again
            url.update(**dict.fromkeys((*url.SUBJECT, *url.SETTINGS, "classify")))
        st.rerun()


def _is_open(keyword: str) -> bool:
    """Return whether the URL names this keyword."""
    try:
        return Request(url.keyword(url.source())).keyword == keyword
    except VisdisError:
        return False
