"""A cache for what is computed from an analysis, which does not keep that analysis in memory."""

import threading
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from visdis.types import QueryAnalysis

P = ParamSpec("P")
T = TypeVar("T")
Function = Callable[Concatenate[QueryAnalysis, P], T]


def cached_per_analysis(maxsize: int) -> Callable[[Function[P, T]], Function[P, T]]:
    """Return a decorator like `functools.lru_cache`, with a cache for each analysis that ends when the analysis does.

    An analysis takes tens of megabytes, and `lru_cache` would hold on to every one that is in a key.
    """

    def decorate(function: Function[P, T]) -> Function[P, T]:
        caches: WeakKeyDictionary[QueryAnalysis, LRUCache[Hashable, T]] = WeakKeyDictionary()
        lock = threading.Lock()

        @wraps(function)
        def cached(analysis: QueryAnalysis, /, *args: P.args, **kwargs: P.kwargs) -> T:
            key = (args, tuple(kwargs.items()))
            with lock:
                cache = caches.setdefault(analysis, LRUCache(maxsize))
                if key in cache:
                    return cache[key]
            value = function(analysis, *args, **kwargs)
            with lock:
                return cache.setdefault(key, value)

        return cached

    return decorate
