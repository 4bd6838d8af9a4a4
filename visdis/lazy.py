"""A cached property for slow work, which threads do for different objects at once."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from typing import Any, TypeVar

T = TypeVar("T")


class lazy_property(cached_property[T]):
    """A `cached_property` as Python 3.12 has it.

    That of Python 3.11 holds one lock for all instances, so one visitor's downloads would hold up every other's run.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        super().__init__(compute)
        self.lock = nullcontext()
