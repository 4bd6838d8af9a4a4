"""The settings live in the URL and nowhere else, so a link or a reload restores the view on any page."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from visdis.encoders.backbones import BACKBONES
from visdis.environment import typed_path
from visdis.errors import VisdisError
from visdis.params import PRESETS, TUNABLES, Params
from visdis.pipeline.workspace import starting_params, with_starting_senses
from visdis.sources.base import PictureSource
from visdis.sources.files.allowed_paths import admit
from visdis.types import Limits, Request
from visdis.types.definition import definitions, with_values
from visdis.ui.shared import access, backend, query_string

SUBJECT = ("source", "keyword", "queries", "senses", "labels", "layout", "pinned", "add", "not")  # what is searched
SETTINGS = ("preset", *TUNABLES)  # how it is searched
_VISITOR_LIMITS = {"results": 500, "candidates": 100, "pictures": 100, "collect": 500}  # the paper's scale
_LOAD_A_MODEL = ("backbone", "training", "boxes")
_MAX_VISITOR_QUERIES = 20

_starting_params = backend.cached_for_one_redraw(starting_params)


def get(name: str, default: str = "") -> str:
    return query_string.last_value(name, default)


def get_all(name: str) -> list[str]:
    return query_string.parameters().get(name, [])


def path(name: str, default: str = "") -> str:
    """Return a setting that names a source or a file, with an upload's path in place of its name."""
    return backend.link_to_path(get(name, default))


def defined(name: str) -> tuple[str, ...]:
    """Return the definitions under "add" or "not", with each upload's path in place of its name."""
    return with_values(get_all(name), backend.link_to_path)


def carried() -> dict[str, list[str]]:
    """Return the settings that follow the user to another page."""
    given = query_string.parameters()
    return {name: given[name] for name in (*SUBJECT, *SETTINGS, "classify") if name in given}


def update(**values: Any) -> None:
    """Change some settings, where None removes one. Each call is an entry in the browser's history."""
    settings = {}
    for name, value in (_latest() | values).items():
        items = value if isinstance(value, list) else [value]
        texts = [str(item) for item in items if item not in (None, "")]
        if texts:
            settings[name] = texts
    _write(settings)


def append(name: str, texts: Sequence[str]) -> None:
    """Add values to a setting that can have several."""
    update(**{name: list(dict.fromkeys([*get_all(name), *texts]))})


def update_at_redraw(**values: Any) -> None:
    """Change some settings when the next redraw begins.

    A widget's change can arrive with a fragment's tick, and the full redraw that follows would undo an earlier write.
    """
    st.session_state.setdefault("url.changes", {}).update(values)


def begin_redraw() -> None:
    changes = st.session_state.pop("url.changes", None)
    if changes:
        update(**changes)
    _write(query_string.parameters())


def redraw_from_tick() -> None:
    """Redraw the page with the latest settings, unless a widget's own redraw is on its way."""
    if "url.changes" not in st.session_state:
        _write(_latest())
        st.rerun()


def _latest() -> dict[str, list[str]]:
    """Return the settings as last drawn or written. A request that left the browser earlier brings older ones."""
    return dict(st.session_state.get("url.latest", query_string.parameters()))


def _write(settings: dict[str, list[str]]) -> None:
    st.session_state["url.latest"] = settings
    if settings != query_string.parameters():
        st.query_params.from_dict(settings)


def set_params(opened: PictureSource, **values: Any) -> None:
    """Change some parameters. A default is left out, to keep links short."""
    base = base_params(opened)
    update(**{name: None if value == getattr(base, name) else value for name, value in values.items()})


def depth_settings(opened: PictureSource) -> list[str]:
    """Return the names of the settings that say how deep a web search goes. They belong to one keyword."""
    if not opened.live:
        return []
    names = list(PRESETS["quick"])
    if get("preset") == "default":
        names.append("preset")
    return names


def is_quick(opened: PictureSource) -> bool:
    """Return whether the URL asks for no more than a quick pass of a web source."""
    if not opened.live:
        return False
    current = params(opened)
    return all(getattr(current, name) <= limit for name, limit in PRESETS["quick"].items())


def source() -> PictureSource:
    """Open the source that the URL names."""
    spec = path("source", backend.default_source())
    if get("source").startswith(backend.UPLOAD_PREFIX):
        try:
            admit(typed_path(spec), backend.pipeline().options)
        except VisdisError:
            raise VisdisError(
                "This link's upload is no longer here. Upload it again, or choose another source."
            ) from None
    return backend.source(spec)


def keyword(opened: PictureSource) -> str:
    """Return the URL's keyword, or else the source's default, or "" if there is neither."""
    return get("keyword").strip() or opened.default_keyword()


def base_params(opened: PictureSource) -> Params:
    """Return the parameters that the URL's settings are changes to."""
    preset = get("preset") if get("preset") in PRESETS else None
    return _starting_params(opened, keyword(opened) or "none", preset)


def limits(opened: PictureSource, name: str) -> tuple[Any, Any] | None:
    """Return a parameter's lowest and highest value, or None if neither the source nor a public app limits it."""
    return _limits(opened, keyword(opened)).spans.get(name)


@backend.cached_for_one_redraw
def _limits(opened: PictureSource, word: str) -> Limits:
    """Return the source's limits, with this user's for each parameter that the source leaves free."""
    spans: dict[str, tuple[Any, Any]] = {}
    if not access.may("finetune"):
        for name in _LOAD_A_MODEL:
            spans[name] = getattr(Params, name), getattr(Params, name)
    if access.is_public():
        for name, most in _VISITOR_LIMITS.items():
            spans[name] = TUNABLES[name].low, most
    spans.update(opened.limits(Request(word or "none").keyword).spans)
    return Limits(spans)


def given_params() -> dict[str, Any]:
    """Return the parameters in the URL, with None for a value that a hand-edited link gets wrong."""
    given = query_string.parameters()
    return {name: _parsed(name, given[name][-1]) for name in TUNABLES if name in given}


def _parsed(name: str, text: str) -> Any:
    if name == "backbone" and text not in BACKBONES and access.is_shared():
        return None  # a shared app reads no model from a path
    kind = type(getattr(Params, name))
    try:
        return getattr(Params(**{name: kind(text)}), name)
    except (ValueError, VisdisError):
        return None


def params(opened: PictureSource) -> Params:
    """Return the run's parameters, each within its limits."""
    valid = {name: value for name, value in given_params().items() if value is not None}
    return _limits(opened, keyword(opened)).clip(base_params(opened).but(**valid))


def request(opened: PictureSource) -> Request | None:
    """Return the run that the URL names, with the user's corrections, or None until there is a keyword."""
    word = keyword(opened)
    if not word:
        return None
    asked = Request(
        word,
        opened.name,
        params(opened),
        senses=tuple(get_all("senses")),
        queries=tuple(get_all("queries")),
        labels=path("labels") or None,
        add=defined("add"),
        not_=defined("not"),
    )
    _check_allowed(opened, asked)
    asked = with_starting_senses(opened, asked)
    return replace(asked, corrections=backend.corrections(opened.name, asked.keyword))


def _check_allowed(opened: PictureSource, asked: Request) -> None:
    """Raise VisdisError if this user may not make a request. No job can check it, as all who ask share a job."""
    options = backend.pipeline().options
    if asked.labels:
        admit(typed_path(asked.labels), options)
    if not (access.may("finetune") or asked.params.backbone == Params.backbone or opened.name in backend.packs()):
        raise VisdisError(f"A visitor may open only packs that were made with {Params.backbone}.")
    for definition in definitions(asked.add + asked.not_):
        for example in definition.paths:
            if not opened.holds_examples(asked.keyword, example):
                admit(typed_path(example), options)
    if access.is_public() and len(asked.senses + asked.queries + asked.add + asked.not_) > _MAX_VISITOR_QUERIES:
        raise VisdisError(f"A visitor may give {_MAX_VISITOR_QUERIES} queries and examples at most.")
