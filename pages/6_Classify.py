"""Sort new pictures into the senses."""

from html import escape
from pathlib import Path

import streamlit as st

from visdis.images.decode import MAX_BYTES
from visdis.method.arrays import Floats
from visdis.pipeline import Pipeline
from visdis.types import NONE_OF_THESE, Hit, Prediction, Skipped
from visdis.ui import backend, frame, gallery, overlays
from visdis.ui.text import plain, section

with frame.page("Classify", "Drop in pictures, and each is sorted into one of the senses, or none of them."):
    view = frame.current_view()
    result = view.senses_found
    assert result.classifier
    cut = result.classifier.cut
    uploads = st.file_uploader("Pictures", accept_multiple_files=True, max_upload_size=MAX_BYTES // 10**6)
    hits = tuple(Hit(upload.name, str(backend.save_upload(upload))) for upload in uploads)
    if not hits:
        section("For example", "These are some of the keyword's own results, until you add yours.")
        hits = tuple(picture.hit for picture in result.analysis.results[:6])
    above_the_pager = st.container()
    shown = tuple(gallery.page_of(hits, "classified", 12))

    def classify(pipeline: Pipeline) -> tuple[list[Prediction], tuple[Skipped, ...], Floats]:
        predictions, skipped = pipeline.classify(result, shown)
        typical = [sense.members[0].picture for sense in result.senses]  # they set each sense's scale
        return (
            predictions,
            skipped,
            pipeline.saliency(result, [*(prediction.picture for prediction in predictions), *typical]),
        )

    with above_the_pager:
        predictions, skipped, maps = view.compute("classify", classify, shown) or st.stop()
        for each in skipped:
            st.warning(plain(f"{each.file} was skipped: {each.reason}."), icon=":material/warning:")
        cards = []
        for prediction, saliency in zip(predictions, maps, strict=False):
            place = result.names.index(str(prediction.nearest))
            peak, colour = float(maps[len(predictions) + place, place].max()), view.colours[prediction.sense]
            tiles = [
                gallery.Tile(prediction.picture),
                overlays.overlaid(prediction.picture, saliency[place], peak, 0.55, colour, cut),
            ]
            ranked = sorted(zip(prediction.probabilities, result.names, strict=True), reverse=True)[:3]
            bars = "".join(
                f'<div class="vd-bar" style="--colour:{view.colours[name]};--part:{chance:.0%}">'
                f"<span>{escape(name)}</span><span>{chance:.0%}</span></div>"
                for chance, name in ranked
            )
            note = f"{Path(prediction.picture.hit.file).name} · score {prediction.score:.2f}" + (
                "" if prediction.sense else f" for {prediction.nearest}, below the cut"
            )
            cards.append(
                gallery.name_line(prediction.sense or NONE_OF_THESE, colour, note)
                + gallery.grid(tiles, 110, "vd-whole vd-fill")
                + bars
            )
        gallery.show_rows(cards, "280px")
