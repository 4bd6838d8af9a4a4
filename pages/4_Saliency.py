"""Localise: where in each picture SGN sees the sense."""

import streamlit as st

from visdis.ui.shared import controls, frame, gallery, overlays, url
from visdis.ui.shared.text import section

with frame.page("Saliency", "visdis shows where in each picture it sees the thing, and draws a box around it."):
    view = frame.current_view()
    result = view.require_senses()
    with st.container(border=True), st.grid(3, gap="medium", vertical_alignment="center"):
        name = controls.choice("Sense", "sense", result.names)
        opacity = controls.share("Opacity", "opacity", 0.55)
        detect = not url.span(view.source, "boxes") and controls.switch(
            "Add the detector's boxes, in black", "detect", help=overlays.DETECTOR_COST
        )
    place, colour = result.names.index(name), view.colours[name]
    assert result.classifier
    cut = result.classifier.cut
    members = sorted(result.senses[place].members, key=lambda member: not member.kept)

    section(
        "Where the sense is",
        "Bright is strong evidence to the saliency-guided network (SGN). "
        "All share one scale, so a picture without the sense stays dark.",
        r"M_c(x, y) = \sum_u w_u^c \, f_u(x, y)",
        "f is the backbone's feature map, and w the weights of sense c after global average pooling.",
    )
    above_the_pager = st.container()
    shown = gallery.page_of(members, f"saliency.{name}", 18)
    # The best pictures come along on every page, to set the scale.
    pictures = tuple(member.picture for member in (*shown, *members[:8]))
    with above_the_pager:
        every = view.compute("maps", lambda pipeline: pipeline.saliency(result, pictures), pictures)
        if every is None:
            st.stop()
        maps, peak = every[: len(shown), place], overlays.peak_of(every[len(shown) :, place])
        tiles = [
            overlays.overlaid(member.picture, saliency, peak, opacity, colour, cut, "" if member.kept else "dropped")
            for member, saliency in zip(shown, maps, strict=True)
        ]
        wanted = [(member.picture.id, name) for member in shown]
        if detect and (
            found := view.compute("boxes", lambda p: p.detector(view.request.source).find(wanted), *wanted, slow=True)
        ):
            tiles = [overlays.with_detections(tile, found[each]) for tile, each in zip(tiles, wanted, strict=True)]
        gallery.show(tiles, 140, "vd-whole")

    section(
        "From picture to instance",
        "The map is cut at Otsu's threshold or higher, and the largest area left gives the box.",
    )
    numbers = [str(number + 1) for number in range(len(shown))]
    at = numbers.index(controls.choice("Picture above", "picture", numbers, width=160))
    gallery.show(overlays.stages(shown[at].picture, maps[at], peak, opacity, colour, cut), 150, "vd-whole vd-fill")
