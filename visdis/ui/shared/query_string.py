"""Reads the query string of the URL that this run of the script was asked to draw.

`st.query_params` is shared by a session's runs. When Back follows a fragment's tick closely, the tick's thread can
start late, and put the old URL there while the new one is being drawn.
"""

from urllib.parse import parse_qs

from streamlit.runtime.scriptrunner import get_script_run_ctx

_STREAMLITS_OWN = ("embed", "embed_options")


def parameters() -> dict[str, list[str]]:
    """Return each parameter's values, as the request brought them or as this run has since written them."""
    context = get_script_run_ctx(suppress_warning=True)
    parsed = parse_qs(context.query_string if context else "", keep_blank_values=True)
    return {name: values for name, values in parsed.items() if name.lower() not in _STREAMLITS_OWN}


def last_value(name: str, default: str = "") -> str:
    """Return a parameter's value, or its last one if it has several."""
    return parameters().get(name, [default])[-1]
