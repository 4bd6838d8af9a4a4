"""The settings that a source can answer, if it holds only the pictures that some settings need."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from visdis.errors import VisdisError
from visdis.params import Params


@dataclass(frozen=True)
class Limits:
    """A source's limits for one keyword. The default limits nothing."""

    spans: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)  # the least and the greatest value, by parameter
    partial_searches: frozenset[str] = frozenset()  # those of which it holds only the first few pictures
    note: str = ""  # a sentence on how far the sliders can move, if that is less than their whole range
    noun: str = "source"  # what a message calls the source
    advice: str = "Choose that."  # ends the message for a value that is out of range

    def clip(self, params: Params) -> Params:
        """Return the nearest settings that are within the limits."""
        clipped = {}
        for name, (low, high) in self.spans.items():
            clipped[name] = min(max(getattr(params, name), low), high)
        return params.but(**clipped)

    def check(self, params: Params, names: Iterable[str]) -> None:
        """Raise VisdisError if one of the named parameters is out of its range."""
        for name in names:
            if name not in self.spans:
                continue
            low, high = self.spans[name]
            if not low <= getattr(params, name) <= high:
                allowed = f"only {low}" if low == high else f"from {low} to {high}"
                raise VisdisError(f"This {self.noun} holds {name} {allowed}. {self.advice}")
