"""Sorts the user's own pictures, and shows a card for each."""

import json
import re
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from visdis.atomic import replacing
from visdis.errors import VisdisError
from visdis.model.arrays import Floats
from visdis.pipeline import Pipeline
from visdis.store import Store
from visdis.store.database import explained
from visdis.types import NONE_OF_THESE, Hit, Prediction, Skipped, picture_id
from visdis.ui.shared import backend, gallery, overlays, overview, uploads, url, work
from visdis.ui.shared.text import count, plain
from visdis.ui.shared.view import View


class _Classified(NamedTuple):
    predictions: list[Prediction]
    skipped: tuple[Skipped, ...]
    maps: Floats | None


def ask_for_pictures(view: View) -> tuple[Hit, ...]:
    """Show an uploader, and return all the pictures that the user has dropped on it, the latest first.

    The URL names a stored list of them, so they outlast a reload and a visit to another page.
    """
    hits = _read_list(url.get("classify"))
    key = f"classify.{st.session_state.setdefault('classify.uploads', 0)}"
    st.file_uploader(
        "Pictures",
        accept_multiple_files=True,
        key=key,
        on_change=_add_uploads,
        args=(key, hits),
        max_upload_size=uploads.max_picture_megabytes(),
        label_visibility="collapsed",
    )
    if hits:
        label = f"Clear {count(len(hits), 'picture')}"
        st.button(label, type="tertiary", icon=":material/close:", on_click=url.update, kwargs={"classify": None})
    elif url.get("classify"):
        st.caption("The pictures that this link names are no longer here. Drop them again.")
    elif not view.needs_model:
        st.caption("The first picture of your own starts a download of 900 MB, unless this computer has it already.")
    return hits


def _add_uploads(key: str, earlier: Sequence[Hit]) -> None:
    try:
        new = [Hit(upload.name, str(backend.save_upload(upload))) for upload in st.session_state[key]]
        if new:
            url.update_at_redraw(classify=_write_list(list(dict.fromkeys([*new, *earlier]))))
            st.session_state["classify.uploads"] += 1  # an empty uploader takes this one's place
    except VisdisError as fault:
        uploads.warn(fault)


def _write_list(hits: Sequence[Hit]) -> str:
    """Store a list of uploads, and return its id."""
    store = backend.own_store()
    entries = [(hit.file, Path(hit.location).relative_to(store.uploads).as_posix()) for hit in hits]
    data = json.dumps(entries).encode()
    list_id = picture_id(data)[:16]
    with explained(store.folder), replacing(_list_file(store, list_id)) as temporary:
        temporary.write_bytes(data)
    return list_id


def _read_list(list_id: str) -> tuple[Hit, ...]:
    """Return those uploads of a stored list that are still there."""
    if not re.fullmatch(r"[0-9a-f]{16}", list_id):
        return ()
    store = backend.own_store()
    try:
        entries = json.loads(_list_file(store, list_id).read_bytes())
    except (OSError, ValueError):
        return ()
    return tuple(Hit(name, str(store.uploads / path)) for name, path in entries if (store.uploads / path).exists())


def _list_file(store: Store, list_id: str) -> Path:
    # It lies outside the uploads, so that no uploaded file can pass for a list.
    return store.folder / "classified" / f"{list_id}.json"


def show_examples(view: View, limit: int) -> None:
    """Show cards for some of the keyword's own results, beginning with one of each sense."""
    result = view.result
    first_of_each = []
    for name in overview.names_in_order(result):
        of_sense = [prediction for prediction in result.results if prediction.sense == name]
        first_of_each += of_sense[:1]
    examples = list(dict.fromkeys([*first_of_each, *result.results]))[:limit]
    if not examples:
        return
    pictures = tuple(example.picture for example in examples)
    maps = view.compute("examples", lambda pipeline: pipeline.saliency(result, pictures), pictures)
    if maps is not None:
        _show_cards(view, examples, maps, backend.pipeline().store)


def show_classified(view: View, hits: tuple[Hit, ...]) -> None:
    """Sort one page of the user's pictures, and show their cards."""
    result, own_pipeline = view.result, backend.own_pipeline()
    above_the_pager = st.container()
    page = tuple(gallery.page_of(hits, "classified", 12))

    def classify(pipeline: Pipeline) -> _Classified:
        predictions, skipped = pipeline.classify(result, page)
        pictures = [prediction.picture for prediction in predictions]
        return _Classified(predictions, skipped, pipeline.saliency(result, pictures) if pictures else None)

    with above_the_pager:
        classified = work.outcome(view.task("classify", page), classify, slow=True, pipeline=own_pipeline)
        if classified is None:
            return
        for skipped in classified.skipped:
            st.warning(plain(f"{skipped.file} was skipped: {skipped.reason}."), icon=":material/warning:")
        if classified.maps is not None:
            _show_cards(view, classified.predictions, classified.maps, own_pipeline.store)


def _show_cards(view: View, predictions: Sequence[Prediction], maps: Floats, store: Store) -> None:
    cards = [_card(view, prediction, own, store) for prediction, own in zip(predictions, maps, strict=True)]
    gallery.show_rows(cards, "280px")


def _card(view: View, prediction: Prediction, maps: Floats, store: Store) -> str:
    """Return the HTML of a picture's verdict, its saliency map and its three likeliest answers."""
    result, colour = view.result, view.colours[prediction.sense]
    params = result.request.params
    assert result.classifier
    saliency = maps[result.names.index(str(prediction.nearest))]
    peak = float(saliency.max())
    if params.training == "frozen":
        peak = max(peak, 1.0)  # a typical picture's, so that a weak map stays dark
    mapped = overlays.Overlay(peak, result.classifier.cut).tile(prediction.picture, saliency, colour, store=store)
    if prediction.boxes:
        mapped = overlays.with_detections(mapped, prediction.boxes)
    picture = prediction.picture
    caption = gallery.title_of(picture) if picture.hit.title else Path(picture.hit.file).name
    tiles = [gallery.Tile(picture, caption), mapped]

    note = prediction.barred
    if not note and prediction.sense is None:
        note = f"no sense reaches the {params.strictness:.0%} that it takes"
    heading = gallery.name_line(prediction.sense or NONE_OF_THESE, colour, note)
    return heading + gallery.grid(tiles, 110, "vd-whole vd-fill", store) + _probability_bars(view, prediction)


def _probability_bars(view: View, prediction: Prediction) -> str:
    probabilities = dict[str | None, float](zip(view.result.names, prediction.scores, strict=True))
    probabilities[None] = max(1 - sum(prediction.scores), 0)
    bars = []
    for name in sorted(probabilities, key=probabilities.__getitem__, reverse=True)[:3]:
        bars.append(
            f'<div class="vd-bar" style="--colour:{view.colours[name]};--part:{probabilities[name]:.0%}">'
            f"<span>{escape(name or NONE_OF_THESE)}</span><span>{probabilities[name]:.0%}</span></div>"
        )
    return "".join(bars)
