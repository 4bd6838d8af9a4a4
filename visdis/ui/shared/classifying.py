"""Sorting the user's own pictures, a card each."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

import streamlit as st

from visdis.images.decode import MAX_BYTES
from visdis.model.arrays import Floats
from visdis.pipeline import Pipeline
from visdis.store import Store
from visdis.types import NONE_OF_THESE, Hit, Prediction, Skipped
from visdis.ui.shared import backend, gallery, overlays, uploads, work
from visdis.ui.shared.text import plain
from visdis.ui.shared.view import View


def ask_for_pictures(view: View) -> tuple[Hit, ...]:
    most = uploads.most_megabytes() or MAX_BYTES // 10**6
    files = st.file_uploader("Pictures", accept_multiple_files=True, max_upload_size=most, label_visibility="collapsed")
    if not view.needs_model:
        st.caption("The first picture of your own starts a download of 900 MB, unless this computer has it already.")
    return tuple(Hit(upload.name, str(backend.save_upload(upload))) for upload in files)


def show_examples(view: View, most: int) -> None:
    """Results that are sorted already, one of each sense first."""
    results = view.result.results
    firsts = [next((each for each in results if each.sense == name), None) for name in view.result.names]
    shown = list(dict.fromkeys(filter(None, (*firsts, *results))))[:most]
    pictures = tuple(each.picture for each in shown)
    if (
        pictures
        and (maps := view.compute("examples", lambda pipeline: pipeline.saliency(view.result, pictures), pictures))
        is not None
    ):
        _show_cards(view, shown, maps, backend.pipeline().store)


def show_classified(view: View, hits: tuple[Hit, ...]) -> None:
    above_the_pager, result, own = st.container(), view.result, backend.own_pipeline()
    shown = tuple(gallery.page_of(hits, "classified", 12))

    def classify(pipeline: Pipeline) -> tuple[list[Prediction], tuple[Skipped, ...], Floats | None]:
        predictions, skipped = pipeline.classify(result, shown)
        return (
            predictions,
            skipped,
            pipeline.saliency(result, [each.picture for each in predictions]) if predictions else None,
        )

    with above_the_pager:
        predictions, skipped, maps = work.outcome(view.task("classify", shown), classify, slow=True, pipeline=own) or (
            [],
            (),
            None,
        )
        for each in skipped:
            st.warning(plain(f"{each.file} was skipped: {each.reason}."), icon=":material/warning:")
        if maps is not None:
            _show_cards(view, predictions, maps, own.store)


def _show_cards(view: View, predictions: Sequence[Prediction], maps: Floats, store: Store) -> None:
    result, colours, cards = view.result, view.colours, []
    assert result.classifier
    for prediction, saliency in zip(predictions, maps, strict=True):
        own, colour = saliency[result.names.index(str(prediction.nearest))], colours[prediction.sense]
        peak = max(float(own.max()), 1.0 if result.request.params.training == "frozen" else 0)  # 1 is typical
        seen = overlays.overlaid(prediction.picture, own, peak, 0.55, colour, result.classifier.cut, store=store)
        tiles = [
            gallery.Tile(prediction.picture, Path(prediction.picture.hit.file).name),
            overlays.with_detections(seen, prediction.boxes) if prediction.boxes else seen,
        ]
        chances = dict[str | None, float](zip(result.names, prediction.scores, strict=True))
        chances[None] = max(1 - sum(prediction.scores), 0)
        bars = "".join(
            f'<div class="vd-bar" style="--colour:{colours[name]};--part:{chances[name]:.0%}">'
            f"<span>{escape(name or NONE_OF_THESE)}</span><span>{chances[name]:.0%}</span></div>"
            for name in sorted(chances, key=lambda name: -chances[name])[:3]
        )
        cut = result.request.params.strictness
        note = "" if prediction.sense else f"no sense reaches the strictness of {cut:.0%}"
        name = gallery.name_line(prediction.sense or NONE_OF_THESE, colour, prediction.barred or note)
        cards.append(name + gallery.grid(tiles, 110, "vd-whole vd-fill", store.folder) + bars)
    gallery.show_rows(cards, "280px")
