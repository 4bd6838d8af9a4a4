"""The Saliency page: where in each picture the saliency-guided network (SGN) sees the sense."""

from collections.abc import Sequence

import streamlit as st

from visdis.pipeline import Pipeline
from visdis.types import Detection, Member
from visdis.ui.shared import controls, frame, gallery, overlays, overview, url
from visdis.ui.shared.gallery import Tile
from visdis.ui.shared.text import section
from visdis.ui.shared.view import View

_PAGE_SIZE = 14
_PICTURES_FOR_SCALE = 8


def show() -> None:
    view = frame.current_view()
    result = view.require_senses()
    assert result.classifier
    with st.container(border=True), st.grid(3, gap="medium", vertical_alignment="center"):
        name = controls.choice("Sense", "sense", overview.names_in_order(result))
        opacity = controls.fraction("Opacity", "opacity", 0.55)
        wants_detector = False
        if not url.limits(view.source, "boxes"):
            wants_detector = controls.switch(
                "Add the detector's boxes, in black", "detect", help=overlays.DETECTOR_COST
            )
    sense_index, colour = result.names.index(name), view.colours[name]
    best_first = sorted(result.senses[sense_index].members, key=lambda member: not member.kept)
    members = gallery.coloured_first(best_first, lambda member: member.picture)
    members.sort(key=lambda member: not member.kept)

    section(
        "Where the sense is",
        "Bright is strong evidence to the saliency-guided network (SGN). "
        "All share one scale, so a picture without the sense stays dark.",
        r"M_c(x, y) = \sum_u w_u^c \, f_u(x, y)",
        "f is the backbone's feature map, and w the weights of sense c after global average pooling.",
    )
    above_the_pager = st.container()
    page = gallery.page_of(members, f"saliency.{name}", _PAGE_SIZE)
    # The best pictures come along on every page, to set the scale.
    pictures = tuple(member.picture for member in (*page, *best_first[:_PICTURES_FOR_SCALE]))
    with above_the_pager:
        all_maps = view.compute("maps", lambda pipeline: pipeline.saliency(result, pictures), pictures)
        if all_maps is None:
            return
        maps, best_maps = all_maps[: len(page), sense_index], all_maps[len(page) :, sense_index]
        overlay = overlays.Overlay(overlays.typical_peak(best_maps), result.classifier.cut, opacity)
        tiles = []
        for member, saliency in zip(page, maps, strict=True):
            tiles.append(overlay.tile(member.picture, saliency, colour, "" if member.kept else "dropped"))
        if wants_detector:
            tiles = _with_detections(view, name, page, tiles)
        gallery.show(tiles, 140, "vd-whole")

    section(
        "From picture to instance",
        "The map is cut into bright and dark at Otsu's threshold or higher, and the largest bright area gives the box.",
    )
    numbers = [str(number) for number in range(1, len(page) + 1)]
    chosen = numbers.index(controls.choice("Picture above", "picture", numbers, width=160))
    gallery.show(overlay.stages(page[chosen].picture, maps[chosen], colour), 150, "vd-whole vd-fill")


def _with_detections(view: View, sense: str, members: Sequence[Member], tiles: list[Tile]) -> list[Tile]:
    """Return the tiles with the detector's boxes, or as they are while it runs."""
    wanted = [(member.picture.id, sense) for member in members]

    def detect(pipeline: Pipeline) -> list[Sequence[Detection]]:
        found = pipeline.detector(view.request.source).find(wanted)
        return [found[each] for each in wanted]

    detections = view.compute("boxes", detect, *wanted, slow=True)
    if detections is None:
        return tiles
    return [overlays.with_detections(tile, own) for tile, own in zip(tiles, detections, strict=True)]
