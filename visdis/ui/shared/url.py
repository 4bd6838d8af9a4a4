"""The settings live in the URL and nowhere else, so a link or a reload restores the view on any page."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st

from visdis.encoders.backbones import BACKBONES
from visdis.environment import typed_path
from visdis.errors import VisdisError
from visdis.packs.runs import FIXED
from visdis.params import PRESETS, TUNABLES, Params
from visdis.pipeline.workspace import as_packed, starting_params
from visdis.sources.base import PictureSource
from visdis.sources.files.allowed_paths import admit
from visdis.types import Request
from visdis.types.definition import definitions, with_values
from visdis.ui.shared import access, backend

SUBJECT = ("source", "keyword", "queries", "senses", "labels", "layout", "pinned", "add", "not")
SETTINGS = ("preset", *TUNABLES)
_MOST_FOR_VISITORS = {"results": 500, "candidates": 100, "pictures": 100, "collect": 500}  # the paper's scale
_LIMITED = (*FIXED, "top_n", "probes", "meaning", "training", "boxes")
_MOST_QUERIES = 20


def get(name: str, default: str = "") -> str:
    return st.query_params.get(name, default)


def path(name: str, default: str = "") -> str:
    """A source, or a place on this machine."""
    return backend.located(get(name, default))


def defined(name: str) -> tuple[str, ...]:
    """What is added or ruled out, with each upload's path."""
    return with_values(st.query_params.get_all(name), backend.located)


def everything() -> dict[str, Any]:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def update(**values: Any) -> None:
    """Every write is an entry in the browser's history, so one action makes one call. None removes a setting."""
    lists = {name: value if isinstance(value, list) else [value] for name, value in (_latest() | values).items()}
    _write({name: texts for name, some in lists.items() if (texts := [str(v) for v in some if v not in (None, "")])})


def update_at_redraw(**values: Any) -> None:
    """For a widget's change. A tick may bring it first, and the redraw that follows would undo an earlier write."""
    st.session_state.setdefault("url.changes", {}).update(values)


def begin_redraw() -> None:
    if changes := st.session_state.pop("url.changes", None):
        update(**changes)
    _write(everything())


def redraw_from_tick() -> None:
    """With the latest settings, unless a widget's own redraw is on its way."""
    if "url.changes" not in st.session_state:
        _write(_latest())
        st.rerun()


def _latest() -> dict[str, list[str]]:
    """As last drawn or written. A request that left the browser before it heard of that brings older settings."""
    return dict(st.session_state.get("url.latest", everything()))


def _write(settings: dict[str, list[str]]) -> None:
    st.session_state["url.latest"] = settings
    if settings != everything():
        st.query_params.from_dict(settings)


def set_params(opened: PictureSource, **values: Any) -> None:
    """A default is left out, to keep links short."""
    base = base_params(opened)
    update(**{name: None if value == getattr(base, name) else value for name, value in values.items()})


def depth(opened: PictureSource) -> dict[str, None]:
    """The settings that say how deep a web search goes, which belong to one keyword."""
    return (
        dict.fromkeys((*PRESETS["quick"], *(["preset"] if get("preset") == "default" else []))) if opened.live else {}
    )


def is_quick(opened: PictureSource) -> bool:
    now = params(opened)
    return opened.live and all(getattr(now, name) <= value for name, value in PRESETS["quick"].items())


def carried() -> dict[str, list[str]]:
    """What follows the user to another page."""
    return {name: st.query_params.get_all(name) for name in (*SUBJECT, *SETTINGS) if name in st.query_params}


def source() -> PictureSource:
    return backend.pipeline().source(path("source", backend.default_source()))


def base_params(opened: PictureSource) -> Params:
    """What the settings in the URL are changes to."""
    return starting_params(opened, keyword(opened) or "none", get("preset") if get("preset") in PRESETS else None)


def keyword(opened: PictureSource) -> str:
    """The sample and a pack open on their first."""
    return get("keyword").strip() or (opened.keywords()[0] if opened.measurements() else "")


def span(opened: PictureSource, name: str) -> tuple[Any, Any] | None:
    """How far a parameter can move, where a pack or a public app limits it."""
    if run := opened.packed(Request(keyword(opened) or "none").keyword):
        if limited := run.span(name):
            return limited
    elif name == "backbone" and not access.may("finetune"):
        return Params.backbone, Params.backbone
    if name in ("training", "boxes") and not access.may("finetune"):
        return getattr(Params, name), getattr(Params, name)
    return (TUNABLES[name].low, _MOST_FOR_VISITORS[name]) if name in _MOST_FOR_VISITORS and access.is_public() else None


def given() -> dict[str, Any]:
    """The parameters in the URL, with None for a value that a hand-edited link gets wrong."""
    values: dict[str, Any] = {name: None for name in TUNABLES if name in st.query_params}
    for name in values:
        with suppress(ValueError, VisdisError):
            if name != "backbone" or get(name) in BACKBONES or not access.is_shared():  # which reads no model folders
                values[name] = getattr(Params(**{name: type(getattr(Params, name))(get(name))}), name)
    return values


def params(opened: PictureSource) -> Params:
    found = base_params(opened).but(**{name: value for name, value in given().items() if value is not None})
    spans = {name: limited for name in _LIMITED if (limited := span(opened, name))}
    return found.but(**{name: min(max(getattr(found, name), low), high) for name, (low, high) in spans.items()})


def request(opened: PictureSource) -> Request | None:
    """None until there is a keyword."""
    if not (word := keyword(opened)):
        return None
    if get("labels"):  # here, as a job's outcome is shared with whoever asks for the same
        admit(typed_path(path("labels")), backend.pipeline().options)
    senses, queries = (tuple(st.query_params.get_all(name)) for name in ("senses", "queries"))
    settings = params(opened)
    if not (access.may("finetune") or settings.backbone == Params.backbone or opened.name in backend.packs()):
        raise VisdisError(f"A visitor may open only packs that were made with {Params.backbone}.")
    add, not_ = defined("add"), defined("not")
    packed = run.searches if (run := opened.packed(Request(word).keyword)) else {}
    for each in (each for definition in definitions(add + not_) for each in definition.paths if each not in packed):
        admit(typed_path(each), backend.pipeline().options)
    if access.is_public() and len(senses + queries + add + not_) > _MOST_QUERIES:
        raise VisdisError(f"A visitor may give {_MOST_QUERIES} queries and examples at most.")
    asked = as_packed(
        opened, Request(word, opened.name, settings, senses, queries, path("labels") or None, add=add, not_=not_)
    )
    return replace(asked, corrections=backend.corrections(opened.name, asked.keyword))
