"""A presenter's walk through the open run."""

import streamlit as st

from visdis.ui.shared import frame, url
from visdis.ui.story import STEPS

with frame.page("Story", "From one word to a clean training set, in seven steps."):
    view = frame.current_view()
    view.require_senses()
    numbers = [str(number) for number in range(1, len(STEPS) + 1)]
    at = numbers.index(url.get("step")) if url.get("step") in numbers else 0
    title, show = list(STEPS.items())[at]
    with st.container(horizontal=True, vertical_alignment="center", key="steps"):
        st.markdown(f"**{at + 1} of {len(STEPS)}** · {title}", width="stretch")
        st.button("Back", shortcut="Left", disabled=at == 0, on_click=url.update, kwargs={"step": at})
        st.button(
            "Next",
            type="primary",
            shortcut="Right",
            disabled=at + 1 == len(STEPS),
            on_click=url.update,
            kwargs={"step": at + 2},
        )
    with st.container(key="story"):
        show(view)
