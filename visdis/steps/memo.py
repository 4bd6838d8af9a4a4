"""A step's result, stored under its inputs, its own parameters and the code that computes it."""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from visdis.store import Store
from visdis.store.computed import Arrays

_PACKAGE = Path(__file__).parents[1]


def step_key(*inputs: Any) -> str:
    """Inputs are arrays, and whatever JSON can hold."""
    text = json.dumps([_code(), *inputs], default=lambda array: hashlib.sha256(array.tobytes()).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()


def remembered(store: Store, snapshot: int, key: str, compute: Callable[[], Arrays]) -> Arrays:
    if (arrays := store.computed.step(key)) is None:
        arrays = compute()
        store.computed.add_step(key, snapshot, arrays)
    return arrays


@cache
def _code() -> str:
    files = sorted([*_PACKAGE.glob("method/*.py"), *_PACKAGE.glob("vision/*.py"), _PACKAGE / "steps" / "learn.py"])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
