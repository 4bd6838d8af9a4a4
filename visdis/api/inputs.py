"""What the calls share: pictures in, and frames out."""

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
    """A pipeline that knows the source, and the source's name."""
    if is_path(data):
        return pipeline, os.fspath(data)
    source = source_in_memory(data, pipeline.options)
    return replace(pipeline, options=replace(pipeline.options, own_sources={source.name: source})), source.name


def hits_of(pictures: tuple[Any, ...], folder: Path) -> list[Hit]:
    if all(is_path(each) and "://" not in str(each) for each in pictures):
        return local_hits(pictures)
    return [each.hit for each in hits_in_memory(pictures, folder)[0]]


def defining(given: Any, folder: Path, name: str = "", *, unnamed: str = "") -> list[str]:
    """As the flags --add and --not take it. Pictures in memory are written under `folder`, and need some name."""
    if isinstance(given, Mapping):
        return [text for name, some in given.items() for text in defining(some, folder, str(name))]
    texts: list[str] = []
    for each in given if isinstance(given, list | tuple | set) else [] if given is None else [given]:
        if not ((called := name or unnamed * (not is_path(each))) or is_path(each)):
            raise VisdisError('A sense of pictures needs a name, as in add={"soccer": pictures}.')
        values = [os.fspath(each)] if is_path(each) else [hit.location for hit in hits_of((each,), folder)]
        texts += (f"{called.replace('=', ' ')}={value}" if called else value for value in values)
    return texts


def path_of(store: Store | None, picture: Picture) -> str | None:
    """The user's own file if there is one, and else the cache's copy."""
    location = picture.hit.location
    if Path(location).is_absolute() and not shard_of(location) and Path(location).exists():
        return location
    return str(store.pictures.path(picture.id)) if store and picture.id else None


def prediction_frame(
    store: Store | None, predictions: Iterable[Prediction], skipped: Iterable[Skipped], senses: Sequence[str]
) -> pd.DataFrame:
    rows = [prediction_json(each, senses) | {"path": path_of(store, each.picture)} for each in predictions]
    rows += ({"file": each.file, "skipped": each.reason} for each in skipped)
    detected = ["boxes"] if any("boxes" in row for row in rows) else []
    return pd.DataFrame(
        rows, columns=["file", "sense", "nearest", "score", "box", "skipped", "path", "probabilities", *detected]
    )
