"""What is stored for each keyword, and removing it."""

import streamlit as st

from visdis.ui.shared import backend, frame, work
from visdis.ui.shared.text import count, plain, section


@st.dialog("Forget this keyword?")
def confirm_forgetting(keyword: str) -> None:
    st.markdown(f"The searches, uploads and corrections of **{plain(keyword)}** cannot be had back.")
    if st.button("Forget it for good", type="primary"):
        with frame.faults_explained():
            work.forget(keyword)
            backend.pipeline().store.upkeep.forget(keyword)
            st.rerun()


def show() -> None:
    store = backend.pipeline().store
    if not (usages := {usage.keyword: usage for usage in store.upkeep.usage()}):
        st.info("The cache is empty. Run a keyword on the Home page.")
        st.stop()

    section(
        f"{store.upkeep.size() / 1e6:,.1f} MB for {count(len(usages), 'keyword')}",
        "What two keywords share counts for both.",
    )
    rows = [
        {"Keyword": u.keyword, "Searches": u.searches, "Corrections": u.corrections}
        | {"Searches and pictures": u.kept / 1e6, "Can be recomputed": u.recomputable / 1e6}
        for u in usages.values()
    ]
    size = st.column_config.NumberColumn(format="%.1f MB")
    st.dataframe(rows, column_config={"Searches and pictures": size, "Can be recomputed": size})

    section(
        "Make room",
        "Cleaning drops only what can be recomputed. Forgetting drops searches, pictures and corrections too.",
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        keyword = st.selectbox("Keyword", list(usages), None, placeholder="All keywords", width=280)
        clean = st.button("Clean", icon=":material/mop:")
        if st.button("Forget", icon=":material/delete:", disabled=keyword is None) and keyword:
            confirm_forgetting(keyword)
    if clean:
        with st.spinner("Making room"):
            work.forget(keyword)
            store.upkeep.clean(keyword)
        st.rerun()
