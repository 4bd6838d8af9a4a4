"""Sort new pictures into the senses."""

from html import escape

import streamlit as st

from visdis.look import NONE_OF_THESE
from visdis.method.similarity import Floats
from visdis.model import Hit, Skipped, Verdict
from visdis.pipeline import Pipeline
from visdis.ui import backend, frame, gallery, overlays
from visdis.ui.text import plain, section
from visdis.vision.decode import MAX_BYTES

with frame.page("Classify", "Drop in pictures, and each is sorted into one of the senses, or none of them."):
    view = frame.current_view()
    result = view.senses_found
    uploads = st.file_uploader("Pictures", accept_multiple_files=True, max_upload_size=MAX_BYTES // 10**6)
    hits = tuple(Hit(upload.name, str(backend.save_upload(upload))) for upload in uploads)
    if not hits:
        section("For example", "These are some of the keyword's own results, until you add yours.")
        hits = tuple(picture.hit for picture in result.survey.results[:6])
    above_the_pager = st.container()
    shown = tuple(gallery.page_of(hits, "classified", 12))

    def classify(pipeline: Pipeline) -> tuple[list[Verdict], tuple[Skipped, ...], Floats]:
        verdicts, skipped = pipeline.classify(result, shown)
        typical = [sense.members[0].picture for sense in result.senses]  # they set each sense's scale
        return verdicts, skipped, pipeline.saliency(result, [*(verdict.picture for verdict in verdicts), *typical])

    with above_the_pager:
        verdicts, skipped, maps = view.compute("classify", classify, shown) or st.stop()
        for each in skipped:
            st.warning(plain(f"{each.file} was skipped: {each.reason}."), icon=":material/warning:")
        cards = []
        for verdict, saliency in zip(verdicts, maps, strict=False):
            place = result.names.index(str(verdict.nearest))
            peak, colour = float(maps[len(verdicts) + place, place].max()), view.colours[verdict.sense]
            tiles = [
                gallery.Tile(verdict.picture),
                overlays.overlaid(verdict.picture, saliency[place], peak, 0.55, colour),
            ]
            ranked = sorted(zip(verdict.probabilities, result.names, strict=True), reverse=True)[:3]
            bars = "".join(
                f'<div class="vd-bar" style="--colour:{view.colours[name]};--part:{chance:.0%}">'
                f"<span>{escape(name)}</span><span>{chance:.0%}</span></div>"
                for chance, name in ranked
            )
            note = f"score {verdict.score:.2f}" + ("" if verdict.sense else f" for {verdict.nearest}, below the cut")
            cards.append(
                gallery.name_line(verdict.sense or NONE_OF_THESE, colour, note)
                + gallery.grid(tiles, 110, "vd-whole vd-fill")
                + bars
            )
        gallery.show_rows(cards, "280px")
