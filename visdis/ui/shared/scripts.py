"""The JavaScript that the pages run in the browser."""

from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

STATIC_FOLDER = Path(__file__).parents[1] / "static"


def run(name: str, **arguments: Any) -> Any:
    """Run static/NAME.js as a Streamlit component, and return what it has reported."""
    component = st.components.v2.component(f"visdis_{name}", html="<div></div>", js=_code(name), isolate_styles=False)
    return component(**arguments)


@cache
def _code(name: str) -> str:
    return (STATIC_FOLDER / f"{name}.js").read_text(encoding="utf-8")
