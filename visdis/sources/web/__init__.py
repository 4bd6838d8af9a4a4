"""Picture search on the web, with one module for each service."""

from visdis.errors import VisdisError
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.web.commons import Commons
from visdis.sources.web.engine import REUSABLE
from visdis.sources.web.flickr import Flickr
from visdis.sources.web.openverse import Openverse
from visdis.sources.web.serpapi import Bing, Google

__all__ = ["NAMES", "is_web", "needs_key", "open_web"]

_ENGINES = {engine.short_name: engine for engine in (Commons, Openverse, Flickr, Google, Bing)}
NAMES = tuple(_ENGINES)


def is_web(name: str) -> bool:
    """Return whether `open_web` knows this name."""
    return name.removesuffix(REUSABLE) in _ENGINES


def needs_key(name: str) -> bool:
    """Return whether a search of this web source would spend an API key."""
    return _ENGINES[name.removesuffix(REUSABLE)].spends_key()


def open_web(name: str, options: SourceOptions) -> PictureSource:
    """Open one of NAMES, or a stored name such as "flickr+reusable". Opening needs no key and no network."""
    if not is_web(name):
        raise VisdisError(f'There is no web source named "{name}". Choose from {", ".join(NAMES)}.')
    if not options.use_keys and needs_key(name):
        raise VisdisError(f"The operator of this app does not lend its key for {name}. Try Wikimedia Commons.")
    engine = _ENGINES[name.removesuffix(REUSABLE)]
    return engine(reusable_only=options.reusable_only or name.endswith(REUSABLE))
