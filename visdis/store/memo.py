"""Stores a step's result under a key made of its inputs, its parameters and the code that computes it."""

import ast
import hashlib
import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from visdis.model.arrays import Arrays
from visdis.store import Store

_PACKAGE = Path(__file__).parents[1]
_SALIENCY = ("model/localise.py", "model/features.py", "model/similarity.py")
_COPY_FINDER = ("images/alignment.py", "images/copies.py", "model/duplicates.py")
# The files whose code can change each step's result. Features have a key of their own, which no code enters.
_CODE = {
    "read": ("sources/files/layouts.py", "sources/files/collection.py"),
    "anchor": ("pipeline/corrections/upgrade.py",),
    "batch": (),
    "search": (),
    "copies": _COPY_FINDER,
    "audit copies": ("images/frames.py", *_COPY_FINDER),
    "localise": _SALIENCY,
    "clean": ("model/dmil.py", *_SALIENCY),
    "predict": ("types/classifier.py", *_SALIENCY),
    "finetune": (
        "finetune/descent.py",
        "finetune/streams.py",
        "finetune/train.py",
        "model/dmil.py",
        "model/localise.py",
    ),
}


def step_key(step: str, *inputs: Any) -> str:
    """Return the key of a step's result. The inputs are arrays, and whatever JSON can hold."""
    text = json.dumps([step, _code(step), *inputs], default=lambda array: hashlib.sha256(array.tobytes()).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()


def remembered(store: Store, snapshot: int, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """Return the arrays stored under a key, after computing and storing them if there are none."""
    arrays = store.computed.step(key)
    if arrays is None:
        arrays = compute()
        store.computed.add_step(key, snapshot, arrays)
    return arrays


def remembered_json(store: Store, snapshot: int, key: str, compute: Callable[[], Any]) -> Any:
    """Do as `remembered` does, for a value that JSON can hold."""

    def compute_bytes() -> Arrays:
        return {"json": np.frombuffer(json.dumps(compute()).encode(), np.uint8)}

    arrays = remembered(store, snapshot, key, compute_bytes)
    return json.loads(arrays["json"].tobytes())


def recalled_json(store: Store, key: str) -> Any:
    """Return the value that `remembered_json` stored under a key, or None if there is none."""
    arrays = store.computed.step(key)
    return None if arrays is None else json.loads(arrays["json"].tobytes())


def bare_code(source: str) -> str:
    """Return Python code without its comments, docstrings and layout."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return ast.unparse(tree)


@cache
def _code(step: str) -> list[str]:
    return [bare_code((_PACKAGE / file).read_text(encoding="utf-8")) for file in _CODE[step]]
