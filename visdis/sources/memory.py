"""What a notebook holds, as a list of pictures: images, arrays, bytes, paths, and tables or data sets of those."""

import hashlib
import io
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from visdis.atomic import replacing
from visdis.environment import typed_path
from visdis.errors import VisdisError
from visdis.sources.base import SourceOptions
from visdis.sources.files.allowed_paths import AllowedPaths
from visdis.sources.files.collection import Collected
from visdis.sources.files.folders import Folder, shown, splits_among
from visdis.sources.files.grids import PICTURE_NAME
from visdis.sources.files.layouts import Collection
from visdis.sources.files.ranked import RankedHit
from visdis.sources.files.rows import described
from visdis.sources.files.tables import column_places, standard_row
from visdis.types import Hit, picture_id

PREFIX = "python:"  # of such a source's name
MAX_PICTURES = 200_000
_TAKES = "Give paths, PIL images, arrays, bytes, a list or a dict of those, a DataFrame or a datasets.Dataset."


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def source_in_memory(data: Any, options: SourceOptions) -> Collected:
    """Named by its content, so that its searches and corrections are found again."""
    hits, records = hits_in_memory(data, options.unpack_to)
    if not hits:
        raise VisdisError(f"There are no pictures in that {type(data).__name__}.")
    digest = hashlib.sha256(repr((hits, options.layout)).encode(errors="replace")).hexdigest()[:16]
    return Collected(PREFIX + digest, Collection(hits, "columns", records=records), options)


def hits_in_memory(data: Any, folder: Path) -> tuple[list[RankedHit], list[Mapping[str, Any]]]:
    """With their columns. A picture that has no file gets one under `folder`, and is called by its position."""
    hits, records = list[RankedHit](), []
    for picture, about, prefix in _entries(data):
        row = standard_row(about)
        for hit in _hits(picture, str(len(hits)), folder):
            hit = described(replace(hit, file=prefix + hit.file), row)
            hits.append(RankedHit(row["keyword"] * bool(row["query"]), row["query"], hit, row["sense"]))
            records.append(about)
    return hits, records


def _entries(
    data: Any, about: Mapping[str, Any] = {}, prefix: str = ""
) -> Iterator[tuple[Any, Mapping[str, Any], str]]:
    """Each picture, with what is known about it and the split that it is in."""
    if _is_picture(data):
        yield data, about, prefix
        return
    if hasattr(data, "__len__") and len(data) > MAX_PICTURES:
        raise VisdisError(f"That is over {MAX_PICTURES:,} pictures. Save them as shards, and give their folder.")
    if hasattr(data, "columns") and hasattr(data, "itertuples"):
        rows = (dict(zip(data.columns, row, strict=True)) for row in data.itertuples(index=False))
        yield from _in_table(rows, tuple(data.columns), prefix)
    elif hasattr(data, "features") and hasattr(data, "cast_column"):
        yield from _in_table(_dataset_rows(data), tuple(data.column_names or ()), prefix)
    elif isinstance(data, Mapping):
        splits = splits_among(map(str, data))
        for name, some in data.items():
            split = hasattr(some, "cast_column") or (name in splits and len(splits) == len(data))
            yield from _entries(some, about, f"{name}/") if split else _entries(some, {"label": str(name)}, prefix)
    elif isinstance(data, Iterable):
        for each in data:
            if isinstance(each, Mapping) and not _is_picture(each) and column_places(tuple(each)).get("file"):
                yield from _in_table([each], tuple(each), prefix)
            else:
                yield from _entries(each, about, prefix)
    else:
        raise VisdisError(f"A {type(data).__name__} is not a picture. {_TAKES}")


def _in_table(
    rows: Iterable[Mapping[str, Any]], columns: tuple[Any, ...], prefix: str
) -> Iterator[tuple[Any, Mapping[str, Any], str]]:
    named = [column for kind in ("file", "url") for column in columns if column_places((column,)).get(kind)]
    named.sort(key=lambda column: column != "path")  # in visdis's own results, `file` is only a name
    for row in rows:
        held = [column for column in columns if _is_picture(row[column]) and not is_path(row[column])]
        named = named or [
            column for column in columns if is_path(row[column]) and PICTURE_NAME.fullmatch(str(row[column]))
        ]
        if not (held or named):
            raise VisdisError(
                f'No column holds pictures. Name one "image", "file" or "url". It has: {", ".join(map(str, columns))}.'
            )
        column = (held or named)[0]
        picture = row[column] if _is_picture(row[column]) else b""  # an empty cell is skipped with a reason
        yield picture, {name: cell for name, cell in row.items() if name != column and name not in held}, prefix


def _dataset_rows(dataset: Any) -> Iterator[dict[str, Any]]:
    """With the pictures' own bytes, and the classes' names for their numbers."""
    features = dataset.features or {}
    for column, feature in features.items():
        if type(feature).__name__ == "Image":
            dataset = dataset.cast_column(column, type(feature)(decode=False))
    names = {
        column: dict(enumerate(feature.names)) for column, feature in features.items() if hasattr(feature, "names")
    }
    for row in dataset.with_format(None):
        yield row | {column: classes.get(row[column], "") for column, classes in names.items()}


def _is_picture(data: Any) -> bool:
    if isinstance(data, Mapping):
        return bool(data) and data.keys() <= {"bytes", "path"}
    if hasattr(data, "dtype") and hasattr(data, "shape"):
        shape = tuple(data.shape)
        return len(shape) == 2 or (len(shape) == 3 and bool({shape[0], shape[2]} & {1, 3, 4}))
    return is_path(data) or isinstance(data, Image.Image | bytes | bytearray | memoryview | io.IOBase)


def _hits(picture: Any, name: str, folder: Path) -> list[Hit]:
    if isinstance(picture, Mapping):
        picture = picture.get("bytes") or picture.get("path") or b""
    if is_path(picture):
        if "://" in (text := os.fspath(picture)):
            return [Hit(text, text)]
        path = typed_path(text).expanduser()
        files = Folder(path, AllowedPaths(None)).pictures if path.is_dir() else [path]
        return [Hit(shown(str(file)), str(file.absolute())) for file in files]
    data = _bytes(picture)
    if not (file := folder / picture_id(data)[:16] / "picture").exists():
        try:
            with replacing(file) as draft:
                draft.write_bytes(data)
        except OSError as error:
            raise VisdisError(f"The pictures cannot be written to {folder} ({error.strerror}).") from error
    return [Hit(name, str(file))]


def _bytes(picture: Any) -> bytes:
    if isinstance(picture, io.IOBase):
        return bytes(picture.read())
    if isinstance(picture, bytes | bytearray | memoryview):
        return bytes(picture)
    image, buffer = picture if isinstance(picture, Image.Image) else _image(picture), io.BytesIO()
    try:
        # Both are lossless. TIFF takes the modes that PNG does not, such as CMYK.
        kind = "PNG" if image.mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16") else "TIFF"
        image.save(buffer, kind, compress_level=1, exif=image.getexif())
    except (OSError, ValueError):  # it was opened from a damaged file
        return b"\x89PNG"
    return buffer.getvalue()


def _image(tensor: Any) -> Image.Image:
    """Channels come last or, as in torch, first. Floats run from 0 to 1 or to 255."""
    array = np.asarray(tensor.detach().cpu() if hasattr(tensor, "detach") else tensor)
    if array.ndim == 3 and array.shape[2] not in (1, 3, 4):
        array = np.moveaxis(array, 0, 2)
    if not array.size or array.dtype.kind not in "buif":
        raise VisdisError(f"An array of {array.dtype} and shape {array.shape} is not a picture. {_TAKES}")
    if array.dtype == np.uint16:
        array = array >> 8
    if not 0 <= array.min() <= array.max() <= 255:
        raise VisdisError("A picture's values must run from 0 to 1, or to 255. Undo any normalisation first.")
    scale = 255 if array.dtype.kind in "bf" and array.max() <= 1 else 1
    return Image.fromarray(
        np.rint(array * scale).astype(np.uint8).squeeze(axis=(2,) if array.shape[2:] == (1,) else ())
    )
