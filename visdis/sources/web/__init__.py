"""Picture search on the web, a file a service."""

import os

from visdis.errors import VisdisError
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.web.commons import Commons
from visdis.sources.web.engine import REUSABLE
from visdis.sources.web.flickr import Flickr
from visdis.sources.web.openverse import KEY_VARIABLE as OPENVERSE_KEY
from visdis.sources.web.openverse import Openverse
from visdis.sources.web.serpapi import Bing, Google

__all__ = ["NAMES", "is_web", "needs_key", "open_web"]

_ENGINES = {engine.short_name: engine for engine in (Commons, Openverse, Flickr, Google, Bing)}
NAMES = tuple(_ENGINES)


def is_web(name: str) -> bool:
    """Whether `open_web` knows this name."""
    return name.removesuffix(REUSABLE) in _ENGINES


def needs_key(name: str) -> bool:
    """Openverse works without one, but uses it if there is one."""
    name = name.removesuffix(REUSABLE)
    return bool(os.environ.get(OPENVERSE_KEY)) if name == Openverse.short_name else name != Commons.short_name


def open_web(name: str, options: SourceOptions) -> PictureSource:
    """Opens one of NAMES, or a stored name such as "flickr+reusable". Needs no key and no network."""
    if not is_web(name):
        raise VisdisError(f'There is no web source named "{name}". Choose from {", ".join(NAMES)}.')
    if not options.use_keys and needs_key(name):
        raise VisdisError(f"The operator of this app does not lend its key for {name}. Try Wikimedia Commons.")
    return _ENGINES[name.removesuffix(REUSABLE)](reusable_only=options.reusable_only or name.endswith(REUSABLE))
