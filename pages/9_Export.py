"""Leave with the data set, the classifier and the report."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from visdis.export import write_export
from visdis.export.dataset import DatasetOptions, Written
from visdis.export.report import render_report
from visdis.params import TUNABLES
from visdis.pipeline import Pipeline
from visdis.ui import backend, controls, frame, overview, url, work
from visdis.ui.text import count, plain, section

with frame.page("Export", "Take the cleaned pictures, the classifier and a report with you."):
    view = frame.current_view()

    section("Collect more", "visdis pages further through each sense's queries, and keeps what the classifier accepts.")
    # A form, so that the button acts on the number just typed.
    with st.form("collect", border=False).container(horizontal=True, vertical_alignment="bottom"):
        most = int(TUNABLES["collect"].high or 0)
        st.number_input("Pictures a sense", 1, most, view.request.params.collect or 500, 50, width=180, key="goal")
        st.form_submit_button(
            "Get them", icon=":material/library_add:", on_click=lambda: url.update(collect=st.session_state["goal"])
        )
    result = view.senses_found
    if notes := [
        note for note in result.notes if note not in (*result.analysis.warnings, *result.analysis.label_warnings)
    ]:
        st.info("  \n".join(map(plain, notes)), icon=":material/water_drop:")
    overview.show_senses(result)

    section(
        "The data set and the classifier",
        "A ZIP with a folder for each sense, a manifest with credits, the classifier and the report.",
    )
    with st.container(border=True), st.grid(3, gap="medium", vertical_alignment="center"):
        crop = controls.switch("Crop to the box", "crop")
        originals = controls.switch("Fetch full-size originals", "originals", help="For pictures from the web.")
        test_share = controls.share(
            "Test split", "test_share", 0.0, 0.5, format="percent", help="No near duplicate lies on both sides."
        )
    options = DatasetOptions(crop, originals, test_share)

    def pack(pipeline: Pipeline) -> tuple[TemporaryDirectory[str], Path, Written]:
        scratch = TemporaryDirectory(prefix="visdis-")  # removes itself once the job is forgotten
        folder = Path(scratch.name) / "export"
        written = write_export(pipeline, result, folder, options)
        archive = Path(shutil.make_archive(str(folder), "zip", folder))
        shutil.rmtree(folder)
        return scratch, archive, written

    task = view.task("export", options, view.request.params)
    asked = work.started(task) or st.button("Prepare the ZIP", type="primary", icon=":material/folder_zip:")
    if asked and (packed := work.outcome(task, pack)):
        _, archive, written = packed
        label = f"Download {count(written.pictures, 'picture')} ({archive.stat().st_size / 1e6:.1f} MB)"
        st.download_button(
            label,
            archive.read_bytes,
            "visdis-export.zip",
            "application/zip",
            type="primary",
            icon=":material/download:",
        )
        for warning in written.warnings:
            st.warning(plain(warning), icon=":material/warning:")

    section(
        "The report alone",
        "One page for stakeholders that opens offline: senses, overlays, accuracy, settings and credits.",
    )
    pipeline = backend.pipeline()
    st.download_button(
        "Download the report",
        lambda: render_report(pipeline, result),
        "visdis-report.html",
        "text/html",
        icon=":material/description:",
    )
