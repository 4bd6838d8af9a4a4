"""The downloads of a run: the data set with its classifier, a pack, and the report."""

from collections.abc import Sequence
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
from visdis.pipeline.packing import write_pack
from visdis.pipeline.packing.cost import cost_of_range
from visdis.sources.files.pack import Pack
from visdis.ui.shared import controls, downloads, overlays, overview, url
from visdis.ui.shared.downloads import Contents
from visdis.ui.shared.text import count, plain, section
from visdis.ui.shared.view import View

_FORMAT_TITLES = {
    "folders": "A folder for each sense",
    "coco": "COCO JSON",
    "yolo": "YOLO",
    "parquet": "Hugging Face Parquet",
    "webdataset": "WebDataset",
}


def show(view: View) -> None:
    # The form is drawn before the result, so that a goal which ends in a fault can be changed.
    senses_place, collect_place = st.container(), st.container()
    if view.request.params.collect or view.selection.bags:
        with collect_place:
            _offer_to_collect(view)
    with senses_place:
        result = view.require_senses()
        shown_on_other_pages = (*result.analysis.warnings, *result.analysis.label_warnings)
        notes = [plain(note) for note in result.notes if note not in shown_on_other_pages]
        if notes:
            st.info("  \n".join(notes), icon=":material/water_drop:")
        overview.show_kept(result, view.colours)
        _offer_data_set(view)
    _offer_pack(view)
    _offer_report(view)


def _offer_to_collect(view: View) -> None:
    _, maximum = url.limits(view.source, "collect") or (0, TUNABLES["collect"].high)
    if not maximum:
        return

    def collect() -> None:
        url.update(collect=st.session_state["goal"])

    section("Collect more", "visdis pages further through each sense's queries, and keeps what the classifier accepts.")
    # In a form, the button acts on the number that was just typed.
    with st.form("collect", border=False).container(horizontal=True, vertical_alignment="bottom"):
        goal = view.request.params.collect or 500
        st.number_input("Pictures a sense", 1, int(maximum), goal, 50, width=180, key="goal")
        st.form_submit_button("Get them", icon=":material/library_add:", on_click=collect)


def _offer_data_set(view: View) -> None:
    result = view.result
    section(
        "The data set and the classifier",
        "A ZIP with the pictures, a manifest with credits, the classifier and the report.",
    )
    # A link names a sense by its id, which outlasts a new name.
    linked_ids = url.get_all("only")
    chosen_ids = [sense.id for sense in result.senses if sense.id in linked_ids]
    options = _pick_options(view, chosen_ids)
    if options.split_share != options.test_share:
        st.caption(f"A YOLO trainer needs a test split, so this one is {options.split_share:.0%}.")
    if options.wants_detector:
        st.caption(overlays.DETECTOR_COST)
    gone = set(linked_ids) - set(chosen_ids)
    if gone:
        notice = f"The link names {count(len(gone), 'sense')} that this run no longer has."
        st.warning(notice, icon=":material/link_off:")
        label = "Go on with the others" if chosen_ids else "Go on with all senses"
        st.button(label, on_click=url.update, kwargs={"only": chosen_ids})
        return

    def write(pipeline: Pipeline, folder: Path) -> Contents:
        written = write_export(pipeline, result, folder, options)
        return Contents(count(written.pictures, "picture"), written.warnings, written.licence_summary)

    downloads.offer(view.task("export", options, view.request.params), "Prepare the ZIP", "visdis-export.zip", write)


def _pick_options(view: View, chosen_ids: list[str]) -> DatasetOptions:
    has_detector = not url.limits(view.source, "boxes")
    names = {sense.id: sense.name for sense in view.result.senses}
    with st.container(border=True), st.grid(3, gap="medium", vertical_alignment="center"):
        crop = controls.switch("Crop to the box", "crop")
        originals = controls.switch("Fetch full-size originals", "originals", help="For pictures from the web.")
        split_help = "No near duplicate lies on both sides."
        test_share = controls.fraction("Test split", "test_share", 0.0, 0.5, format="percent", help=split_help)
        file_format = _pick_format(has_detector=has_detector)
        bound = controls.bound("only", chosen_ids)
        st.multiselect("Senses", names, chosen_ids, format_func=names.__getitem__, placeholder="All", **bound)
        if has_detector:
            controls.tunable("boxes", view.request.params)
            boxes = view.request.params.boxes
        else:
            boxes = "saliency" if crop else "auto"
        only = tuple(names[sense_id] for sense_id in chosen_ids)
        options = DatasetOptions(crop, originals, test_share, file_format, only, boxes)
        if not options.wants_detector:
            return options
        confidence_help = "A picture in which the detector is less sure of its box is left out."
        least = controls.fraction(
            "Least confidence", "min_confidence", options.least_confidence, 0.5, help=confidence_help
        )
        return replace(options, min_confidence=least)


def _pick_format(*, has_detector: bool) -> str:
    formats: Sequence[str] = FORMATS
    about = None
    if not has_detector:
        formats = [name for name in FORMATS if name not in DETECTION_FORMATS]
        about = "YOLO and COCO need the detector, which is off here."
    return controls.choice("Format", "format", formats, format_func=_FORMAT_TITLES.__getitem__, help=about)


def _offer_pack(view: View) -> None:
    request = view.request
    section(
        "The whole run, as a pack",
        "One file that gives a colleague every page and slider, with no model and no network.",
    )
    whole_range = False
    if view.source.can_fetch:
        whole_range = controls.switch("Fetch what the sliders' whole range needs", "whole")
    if whole_range:
        st.caption(plain(cost_of_range(view.pipeline, [request])))

    def write(pipeline: Pipeline, file: Path) -> Contents:
        pictures = write_pack(pipeline, [request], file, whole_range=whole_range)
        note = Pack(file).limits(request.keyword).note
        return Contents(f"a pack of {count(pictures, 'picture')}", [note] if note else [])

    file_name = safe_name(request.keyword) + SUFFIX
    downloads.offer(view.task("pack", whole_range, request), "Make a pack", file_name, write, primary=False)


def _offer_report(view: View) -> None:
    result, colours = view.result, view.colours
    section(
        "The report alone",
        "One page for stakeholders that opens offline: senses, overlays, accuracy, settings and credits.",
    )

    def write(pipeline: Pipeline, file: Path) -> Contents:
        file.write_text(render_report(pipeline, result, colours), encoding="utf-8")
        return Contents("the report")

    task = view.task("report", view.request)
    downloads.offer(task, "Download the report", "visdis-report.html", write, primary=False, at_once=True)
