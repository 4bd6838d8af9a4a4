"""Leave with the data set, the classifier and the report."""

from pathlib import Path

import streamlit as st

from visdis.export import write_export
from visdis.export.dataset import DatasetOptions
from visdis.export.names import safe_name
from visdis.export.report import render_report
from visdis.packs.archive import SUFFIX
from visdis.params import FORMATS, TUNABLES
from visdis.pipeline import Pipeline
from visdis.pipeline.packing import cost_of_range, write_pack
from visdis.sources.files.pack import Pack
from visdis.ui import backend, controls, downloads, frame, overview, url
from visdis.ui.text import count, plain, section

FORMAT_NAMES = dict(
    zip(FORMATS, ("A folder for each sense", "COCO JSON", "YOLO", "Hugging Face Parquet", "WebDataset"), strict=True)
)

with frame.page("Export", "Take the cleaned pictures, the classifier and a report with you."):
    view = frame.current_view()

    if most := int((url.span(view.source, "collect") or (0, TUNABLES["collect"].high or 0))[1]):
        section(
            "Collect more", "visdis pages further through each sense's queries, and keeps what the classifier accepts."
        )
        # A form, so that the button acts on the number just typed.
        with st.form("collect", border=False).container(horizontal=True, vertical_alignment="bottom"):
            st.number_input("Pictures a sense", 1, most, view.request.params.collect or 500, 50, width=180, key="goal")
            st.form_submit_button(
                "Get them", icon=":material/library_add:", on_click=lambda: url.update(collect=st.session_state["goal"])
            )

    result = view.require_senses()
    if notes := [
        note for note in result.notes if note not in (*result.analysis.warnings, *result.analysis.label_warnings)
    ]:
        st.info("  \n".join(map(plain, notes)), icon=":material/water_drop:")
    overview.show_senses(result, view.colours)

    section(
        "The data set and the classifier",
        "A ZIP with the pictures, a manifest with credits, the classifier and the report.",
    )
    with st.container(border=True), st.grid(3, gap="medium", vertical_alignment="center"):
        crop = controls.switch("Crop to the box", "crop")
        originals = controls.switch("Fetch full-size originals", "originals", help="For pictures from the web.")
        test_share = controls.share(
            "Test split", "test_share", 0.0, 0.5, format="percent", help="No near duplicate lies on both sides."
        )
        kind = controls.choice("Format", "format", FORMATS, format_func=FORMAT_NAMES.__getitem__)
        only = [name for name in st.query_params.get_all("only") if name in result.names]
        st.multiselect("Senses", result.names, placeholder="All", **controls.bound("only", only))
    options = DatasetOptions(crop, originals, test_share, kind, tuple(only))

    def export(pipeline: Pipeline, folder: Path) -> downloads.Made:
        written = write_export(pipeline, result, folder, options)
        return count(written.pictures, "picture"), written.warnings

    downloads.offer(view.task("export", options, view.request.params), "Prepare the ZIP", "visdis-export.zip", export)

    section(
        "The whole run, as a pack",
        "One file that gives a colleague every page and slider, with no model and no network.",
    )
    whole = not view.source.packed(view.request.keyword) and controls.switch(
        "Fetch what the sliders' whole range needs", "whole"
    )
    if whole:
        st.caption(plain(cost_of_range(view.pipeline, [view.request])))

    def pack(pipeline: Pipeline, file: Path) -> downloads.Made:
        pictures = write_pack(pipeline, [view.request], file, whole_range=whole)
        note = Pack(file).packed(view.request.keyword).limits_note
        return f"a pack of {count(pictures, 'picture')}", [note] if note else []

    name = safe_name(view.request.keyword) + SUFFIX
    downloads.offer(view.task("pack", whole, view.request), "Make a pack", name, pack, primary=False)

    section(
        "The report alone",
        "One page for stakeholders that opens offline: senses, overlays, accuracy, settings and credits.",
    )
    pipeline, colours = backend.pipeline(), view.colours
    st.download_button(
        "Download the report",
        lambda: render_report(pipeline, result, colours),
        "visdis-report.html",
        "text/html",
        icon=":material/description:",
    )
