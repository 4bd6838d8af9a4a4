"""Converts the API's arguments into sources and pictures, and its predictions into DataFrames."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from visdis.errors import VisdisError
from visdis.pipeline import Pipeline
from visdis.pipeline.workspace import local_hits
from visdis.sources.files.shards import shard_of
from visdis.sources.memory import hits_in_memory, is_path, source_in_memory
from visdis.store import Store
from visdis.types import Hit, Picture, Prediction, Skipped, prediction_json


def with_source(pipeline: Pipeline, data: Any) -> tuple[Pipeline, str]:
    """Return a pipeline that can read `data`, which is a path or pictures in memory, and the source's name."""
    if is_path(data):
        return pipeline, os.fspath(data)
    source = source_in_memory(data, pipeline.options)
    options = replace(pipeline.options, own_sources={source.name: source})
    return replace(pipeline, options=options), source.name


def hits_of(pictures: tuple[Any, ...], folder: Path) -> list[Hit]:
    """Return a hit for each picture. Those that are only in memory are written under `folder`."""
    if all(is_path(each) and "://" not in str(each) for each in pictures):
        return local_hits(pictures)
    return [each.hit for each in hits_in_memory(pictures, folder)[0]]


def as_definitions(given: Any, folder: Path, name: str = "", *, default_name: str = "") -> list[str]:
    """Convert the argument `add` or `not_` into the texts that --add and --not take, such as "NAME=PATH".

    Pictures in memory are written under `folder`. They need a name: a mapping's key, or else `default_name`.
    """
    if given is None:
        return []
    definitions = []
    if isinstance(given, Mapping):
        for key, value in given.items():
            definitions += as_definitions(value, folder, str(key))
        return definitions
    if not isinstance(given, list | tuple | set):
        given = [given]
    for item in given:
        if is_path(item):  # words are a str too
            definitions.append(_definition(name, os.fspath(item)))
        elif name or default_name:
            for hit in hits_of((item,), folder):
                definitions.append(_definition(name or default_name, hit.location))
        else:
            raise VisdisError('A sense of pictures needs a name, as in add={"soccer": pictures}.')
    return definitions


def _definition(name: str, value: str) -> str:
    if not name:
        return value
    return f"{name.replace('=', ' ')}={value}"


def path_of(store: Store | None, picture: Picture) -> str | None:
    """Return the path of the user's own file if there is one, or else that of the cache's copy."""
    location = picture.hit.location
    if Path(location).is_absolute() and not shard_of(location) and Path(location).exists():
        return location
    if store and picture.id:
        return str(store.pictures.path(picture.id))
    return None


def prediction_frame(
    store: Store | None, predictions: Iterable[Prediction], skipped: Iterable[Skipped], senses: Sequence[str]
) -> pd.DataFrame:
    """Return one row for each prediction, and then one for each skipped file."""
    rows = []
    for prediction in predictions:
        rows.append(prediction_json(prediction, senses) | {"path": path_of(store, prediction.picture)})
    for each in skipped:
        rows.append({"file": each.file, "skipped": each.reason})
    columns = ["file", "sense", "nearest", "score", "box", "skipped", "path", "probabilities"]
    if any("boxes" in row for row in rows):
        columns.append("boxes")
    return pd.DataFrame(rows, columns=columns)
