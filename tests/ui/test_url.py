from streamlit.testing.v1 import AppTest


def test_a_run_keeps_its_own_url_when_an_earlier_run_starts_late():
    def page():
        import streamlit as st
        from streamlit.runtime.scriptrunner import get_script_run_ctx

        from visdis.ui.shared import url

        with get_script_run_ctx().session_state.query_params() as shared:  # as Streamlit does for that run
            shared.populate_from_query_string("keyword=old")
        st.text(f"{url.get('keyword')} {url.get_all('add')} {url.given_params()}")
        url.update(alpha=None)
        st.text(str(url.carried()))

    app = AppTest.from_function(page, default_timeout=60)
    app.query_params.update(keyword="new", alpha="0.8", add=["a", "b"])
    before, after = (text.value for text in app.run().text)
    assert before == "new ['a', 'b'] {'alpha': 0.8}"
    assert after == str({"keyword": ["new"], "add": ["a", "b"]})
