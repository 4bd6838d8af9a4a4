"""The settings live in the URL and nowhere else, so a link or a reload restores the view on any page."""

from dataclasses import replace
from typing import Any

import streamlit as st

from visdis.encoders.backbones import BACKBONES
from visdis.errors import VisdisError
from visdis.params import PRESETS, TUNABLES, Params
from visdis.pipeline.workspace import starting_preset
from visdis.sources.base import PictureSource
from visdis.sources.files.sample import SAMPLE
from visdis.types import Request
from visdis.ui import backend

SUBJECT = ("source", "keyword", "queries", "senses", "labels")
SETTINGS = ("preset", *TUNABLES)


def get(name: str, default: str = "") -> str:
    return st.query_params.get(name, default)


def update(**values: Any) -> None:
    """Every write is an entry in the browser's history, so one action makes one call. None removes a setting."""
    before = {name: st.query_params.get_all(name) for name in st.query_params}
    lists = {name: value if isinstance(value, list) else [value] for name, value in (before | values).items()}
    after = {name: texts for name, some in lists.items() if (texts := [str(v) for v in some if v not in (None, "")])}
    if after != before:
        st.query_params.from_dict(after)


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
    return backend.pipeline().source(get("source", SAMPLE))


def base_params(opened: PictureSource) -> Params:
    """What the settings in the URL are changes to."""
    return Params.of(get("preset") if get("preset") in PRESETS else starting_preset(opened))


def params(opened: PictureSource) -> Params:
    """A value that a hand-edited link gets wrong is ignored, with a word of warning."""
    found = base_params(opened)
    for name in filter(st.query_params.__contains__, TUNABLES):
        try:
            if name == "backbone" and backend.is_shared() and get(name) not in BACKBONES:
                raise VisdisError("A shared app reads no model folders.")
            found = found.but(**{name: type(getattr(found, name))(get(name))})
        except (ValueError, VisdisError):
            if (name, get(name)) not in (warned := st.session_state.setdefault("warned", set())):
                warned.add((name, get(name)))
                st.toast(f"The link's value for {name} is not valid, so the default applies.")
    return found


def request(opened: PictureSource) -> Request | None:
    """None until there is a keyword."""
    keyword = get("keyword").strip() or (opened.keywords()[0] if opened.name == SAMPLE else "")
    if not keyword:
        return None
    senses, queries = (tuple(st.query_params.get_all(name)) for name in ("senses", "queries"))
    asked = Request(keyword, opened.name, params(opened), senses, queries, get("labels") or None)
    return replace(asked, corrections=backend.corrections(opened.name, asked.keyword))
