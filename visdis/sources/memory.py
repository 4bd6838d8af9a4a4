"""Turns Python objects into a source: images, arrays, bytes and paths, and lists, tables or data sets of those."""

import hashlib
import io
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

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
from visdis.sources.files.rows import as_ranked_hit
from visdis.sources.files.tables import column_indices, standard_row
from visdis.types import Hit, picture_id

PREFIX = "python:"  # of such a source's name
MAX_PICTURES = 200_000
_ACCEPTED_TYPES = "Give paths, PIL images, arrays, bytes, a list or a dict of those, a DataFrame or a datasets.Dataset."
_CHANNEL_COUNTS = (1, 3, 4)
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
_DAMAGED_PICTURE = b"\x89PNG"  # fails to decode, so that the picture is skipped with a reason

Record = Mapping[str, Any]


class _Entry(NamedTuple):
    picture: Any  # anything that `_is_picture` accepts
    record: Record  # the other cells of its row
    prefix: str  # of its name: its split and a slash, or ""


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def source_in_memory(data: Any, options: SourceOptions) -> Collected:
    """Return the pictures as a source. It is named by its content, so that its searches and corrections are kept."""
    hits, records = hits_in_memory(data, options.unpack_to)
    if not hits:
        raise VisdisError(f"There are no pictures in that {type(data).__name__}.")
    content = repr((hits, options.layout)).encode(errors="replace")
    digest = hashlib.sha256(content).hexdigest()[:16]
    return Collected(PREFIX + digest, Collection(hits, "columns", records=records), options)


def hits_in_memory(data: Any, folder: Path) -> tuple[list[RankedHit], list[Record]]:
    """Return a hit and a record for each picture. One without a file is saved under `folder`, and named by position."""
    hits: list[RankedHit] = []
    records = []
    for entry in _entries(data, {}, ""):
        row = standard_row(entry.record)
        for hit in _hits(entry.picture, str(len(hits)), folder):
            named_hit = replace(hit, file=entry.prefix + hit.file)
            hits.append(as_ranked_hit(named_hit, row))
            records.append(entry.record)
    return hits, records


def _entries(data: Any, record: Record, prefix: str) -> Iterator[_Entry]:
    """Yield each picture in a container of any depth. `record` and `prefix` come from the containers around it."""
    if _is_picture(data):
        yield _Entry(data, record, prefix)
        return
    if hasattr(data, "__len__") and len(data) > MAX_PICTURES:
        raise VisdisError(f"That is over {MAX_PICTURES:,} pictures. Save them as shards, and give their folder.")
    if hasattr(data, "columns") and hasattr(data, "itertuples"):  # a DataFrame
        rows = (dict(zip(data.columns, row, strict=True)) for row in data.itertuples(index=False))
        yield from _table_entries(rows, tuple(data.columns), prefix)
    elif hasattr(data, "features") and hasattr(data, "cast_column"):  # a Hugging Face data set
        yield from _table_entries(_dataset_rows(data), tuple(data.column_names or ()), prefix)
    elif isinstance(data, Mapping):
        yield from _mapping_entries(data, record, prefix)
    elif isinstance(data, Iterable):
        for item in data:
            if _is_table_row(item):
                yield from _table_entries([item], tuple(item), prefix)
            else:
                yield from _entries(item, record, prefix)
    else:
        raise VisdisError(f"A {type(data).__name__} is not a picture. {_ACCEPTED_TYPES}")


def _is_table_row(item: Any) -> bool:
    return isinstance(item, Mapping) and not _is_picture(item) and "file" in column_indices(tuple(item))


def _mapping_entries(data: Mapping[Any, Any], record: Record, prefix: str) -> Iterator[_Entry]:
    """Yield the pictures of a dict whose keys are splits, or else labels."""
    splits = splits_among(map(str, data))
    all_keys_are_splits = len(splits) == len(data)
    for key, pictures in data.items():
        is_dataset = hasattr(pictures, "cast_column")
        if is_dataset or (all_keys_are_splits and key in splits):
            yield from _entries(pictures, record, f"{key}/")
        else:
            yield from _entries(pictures, {"label": str(key)}, prefix)


def _table_entries(rows: Iterable[Record], columns: tuple[Any, ...], prefix: str) -> Iterator[_Entry]:
    """Yield the picture of each row. A column that holds pictures is preferred to one that holds their paths."""
    path_columns = _path_columns_by_heading(columns)
    for row in rows:
        picture_columns = [column for column in columns if _is_picture(row[column]) and not is_path(row[column])]
        if not path_columns:
            path_columns = [column for column in columns if _names_picture(row[column])]
        if not picture_columns and not path_columns:
            raise VisdisError(
                f'No column holds pictures. Name one "image", "file" or "url". It has: {", ".join(map(str, columns))}.'
            )
        column = (picture_columns or path_columns)[0]
        picture = row[column] if _is_picture(row[column]) else b""  # an empty cell is skipped with a reason
        record = {name: cell for name, cell in row.items() if name != column and name not in picture_columns}
        yield _Entry(picture, record, prefix)


def _path_columns_by_heading(columns: tuple[Any, ...]) -> list[Any]:
    """Return the columns whose headings stand for files or URLs, the best first."""
    found = []
    for standard_name in ("file", "url"):
        found += [column for column in columns if standard_name in column_indices((column,))]
    # In visdis's own results `file` is only a name, so `path` goes first.
    return sorted(found, key=lambda column: column != "path")


def _names_picture(cell: Any) -> bool:
    return is_path(cell) and bool(PICTURE_NAME.fullmatch(str(cell)))


def _dataset_rows(dataset: Any) -> Iterator[dict[str, Any]]:
    """Yield the rows of a Hugging Face data set, with undecoded pictures, and class names in place of numbers."""
    class_names = {}
    for column, feature in (dataset.features or {}).items():
        if type(feature).__name__ == "Image":
            dataset = dataset.cast_column(column, type(feature)(decode=False))
        if hasattr(feature, "names"):
            class_names[column] = dict(enumerate(feature.names))
    for row in dataset.with_format(None):
        yield row | {column: names.get(row[column], "") for column, names in class_names.items()}


def _is_picture(data: Any) -> bool:
    """Return whether the object is one picture or one path, and not a container of them."""
    if isinstance(data, Mapping):  # Hugging Face's form of an undecoded image
        return bool(data) and data.keys() <= {"bytes", "path"}
    if hasattr(data, "dtype") and hasattr(data, "shape"):
        shape = tuple(data.shape)
        if len(shape) == 3:
            return shape[0] in _CHANNEL_COUNTS or shape[2] in _CHANNEL_COUNTS
        return len(shape) == 2
    return is_path(data) or isinstance(data, Image.Image | bytes | bytearray | memoryview | io.IOBase)


def _hits(picture: Any, name: str, folder: Path) -> list[Hit]:
    """Return the hit for one picture, or the hits for a folder's path. A picture in memory is saved under `folder`."""
    if isinstance(picture, Mapping):
        picture = picture.get("bytes") or picture.get("path") or b""
    if is_path(picture):
        return _hits_at(os.fspath(picture))
    data = _as_bytes(picture)
    file = folder / picture_id(data)[:16] / "picture"
    if not file.exists():
        try:
            with replacing(file) as temporary:
                temporary.write_bytes(data)
        except OSError as error:
            raise VisdisError(f"The pictures cannot be written to {folder} ({error.strerror}).") from error
    return [Hit(name, str(file))]


def _hits_at(location: str) -> list[Hit]:
    """Return the hits for a URL, a file or a folder."""
    if "://" in location:
        return [Hit(location, location)]
    path = typed_path(location).expanduser()
    files = Folder(path, AllowedPaths(None)).pictures if path.is_dir() else [path]
    return [Hit(shown(str(file)), str(file.absolute())) for file in files]


def _as_bytes(picture: Any) -> bytes:
    """Return the content of a picture file. An image or an array is encoded without loss."""
    if isinstance(picture, io.IOBase):
        return bytes(picture.read())
    if isinstance(picture, bytes | bytearray | memoryview):
        return bytes(picture)
    image = picture if isinstance(picture, Image.Image) else _as_image(picture)
    file_format = "PNG" if image.mode in _PNG_MODES else "TIFF"  # TIFF takes the other modes, such as CMYK
    buffer = io.BytesIO()
    try:
        image.save(buffer, file_format, compress_level=1, exif=image.getexif())
    except (OSError, ValueError):  # it was opened from a damaged file
        return _DAMAGED_PICTURE
    return buffer.getvalue()


def _as_image(tensor: Any) -> Image.Image:
    """Return an array as an image. Channels may come last or, as in torch, first. Floats run from 0 to 1 or to 255."""
    if hasattr(tensor, "detach"):
        tensor = tensor.detach().cpu()
    array = np.asarray(tensor)
    if array.ndim == 3 and array.shape[2] not in _CHANNEL_COUNTS:
        array = np.moveaxis(array, 0, 2)
    if not array.size or array.dtype.kind not in "buif":
        raise VisdisError(f"An array of {array.dtype} and shape {array.shape} is not a picture. {_ACCEPTED_TYPES}")
    if array.dtype == np.uint16:
        array = array >> 8
    if not 0 <= array.min() <= array.max() <= 255:
        raise VisdisError("A picture's values must run from 0 to 1, or to 255. Undo any normalisation first.")
    scale = 255 if array.dtype.kind in "bf" and array.max() <= 1 else 1
    pixels = np.rint(array * scale).astype(np.uint8)
    if pixels.shape[2:] == (1,):
        pixels = pixels.squeeze(axis=2)
    return Image.fromarray(pixels)
