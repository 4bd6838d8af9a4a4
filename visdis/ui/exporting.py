"""Leave with the data set, the classifier and the report."""

from dataclasses import replace
from pathlib import Path

import streamlit as st

from visdis.export import write_export
from visdis.export.names import safe_name
from visdis.export.options import DETECTION_FORMATS, DatasetOptions
from visdis.export.report import render_report
from visdis.packs.archive import SUFFIX
from visdis.params import FORMATS, TUNABLES
from visdis.pipeline import Pipeline
from visdis.pipeline.packing import cost_of_range, write_pack
from visdis.sources.files.pack import Pack
from visdis.ui.shared import backend, controls, downloads, overlays, overview, url
from visdis.ui.shared.text import count, plain, section
from visdis.ui.shared.view import View

FORMAT_NAMES = dict(
    zip(FORMATS, ("A folder for each sense", "COCO JSON", "YOLO", "Hugging Face Parquet", "WebDataset"), strict=True)
)


def show(view: View) -> None:
    _offer_more(view)
    result = view.require_senses()
    if notes := [
        note for note in result.notes if note not in (*result.analysis.warnings, *result.analysis.label_warnings)
    ]:
        st.info("  \n".join(map(plain, notes)), icon=":material/water_drop:")
    overview.show_senses(result, view.colours)
    _offer_set(view)
    _offer_pack(view)
    _offer_report(view)


def _offer_more(view: View) -> None:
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


def _offer_set(view: View) -> None:
    result = view.result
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
        no_detector = url.span(view.source, "boxes")
        formats = [name for name in FORMATS if not (no_detector and name in DETECTION_FORMATS)]
        about = "YOLO and COCO need the detector, which is off here." if no_detector else None
        kind = controls.choice("Format", "format", formats, format_func=FORMAT_NAMES.__getitem__, help=about)
        # A link names a sense by its id, which outlasts a new name.
        names, asked = {sense.id: sense.name for sense in result.senses}, st.query_params.get_all("only")
        only = [id for id in names if id in asked]
        st.multiselect(
            "Senses", names, only, format_func=names.__getitem__, placeholder="All", **controls.bound("only", only)
        )
        if no_detector:
            boxes = "saliency" if crop else "auto"
        else:
            controls.tunable("boxes", view.request.params)
            boxes = view.request.params.boxes
        options = DatasetOptions(crop, originals, test_share, kind, tuple(names[id] for id in only), boxes)
        if options.wants_detector:
            about = "A picture in which the detector is less sure of its box is left out."
            least = controls.share("Least confidence", "min_confidence", options.least_confidence, 0.5, help=about)
            options = replace(options, min_confidence=least)
    if options.split_share != test_share:
        st.caption(f"A YOLO trainer needs a test split, so this one is {options.split_share:.0%}.")
    if options.wants_detector:
        st.caption(overlays.DETECTOR_COST)
    if gone := len({*asked} - {*names}):
        st.warning(f"The link names {count(gone, 'sense')} that this run no longer has.", icon=":material/link_off:")
        st.button("Go on with " + ("the others" if only else "all senses"), on_click=url.update, kwargs={"only": only})
        return

    def export(pipeline: Pipeline, folder: Path) -> downloads.Made:
        written = write_export(pipeline, result, folder, options)
        return count(written.pictures, "picture"), written.warnings, written.licence_summary

    downloads.offer(view.task("export", options, view.request.params), "Prepare the ZIP", "visdis-export.zip", export)


def _offer_pack(view: View) -> None:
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
        return f"a pack of {count(pictures, 'picture')}", [note] if note else [], ""

    name = safe_name(view.request.keyword) + SUFFIX
    downloads.offer(view.task("pack", whole, view.request), "Make a pack", name, pack, primary=False)


def _offer_report(view: View) -> None:
    section(
        "The report alone",
        "One page for stakeholders that opens offline: senses, overlays, accuracy, settings and credits.",
    )
    pipeline, result, colours = backend.pipeline(), view.result, view.colours
    downloads.button(
        "Download the report",
        lambda: render_report(pipeline, result, colours),
        "visdis-report.html",
        "text/html",
        icon=":material/description:",
    )
