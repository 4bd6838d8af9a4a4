"""The main file for Streamlit Community Cloud, which then installs the small requirements.txt beside it."""

import os
import sys
from pathlib import Path

import streamlit as st

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent

if str(ROOT) not in sys.path:
    sys.path.append(str(ROOT))
os.environ.update(VISDIS_PUBLIC="1", VISDIS_PACKS=str(HERE))
st.set_option("client.showErrorDetails", "none")

pages = [st.Page(ROOT / "streamlit_app.py", default=True), *map(st.Page, sorted(ROOT.glob("pages/*.py")))]
st.navigation(pages, position="hidden").run()
