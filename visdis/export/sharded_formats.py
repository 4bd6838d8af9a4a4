"""Parquet and WebDataset, the formats that pack the pictures into a few large files. Both remove images/."""

import io
import json
import shutil
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from PIL import Image

from visdis.export.classes import WEAK_LABELS_NOTICE, DatasetClass, number_classes, shuffled_splits
from visdis.export.manifest import Entry, count_licences
from visdis.export.names import Label
from visdis.export.options import DatasetOptions
from visdis.model.arrays import Box
from visdis.model.localise import WHOLE

_SHARD_BYTES = 500_000_000  # a shard ends with the picture that takes it past this size
_PICTURES_PER_ROW_GROUP = 100  # as Hugging Face advises

_DATASET_CARD = """\
---
task_categories:
- image-classification
license: other
configs:
- config_name: default
  data_files:
{splits}---

# Visual senses

{count:,} pictures in these classes: {classes}.

{notice} `weak_box` is x0, y0, x1, y1 as fractions of the picture, if boxes were asked for.

## Licences

Each picture keeps its own licence and credit, which its row states.

{licences}"""


def write_parquet(kept: Sequence[Entry], folder: Path, options: DatasetOptions) -> None:
    """Write a Hugging Face data set: Parquet files under data/, and its card. Each entry's path becomes FILE#ROW."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    classes = number_classes(kept)
    schema = _parquet_schema(classes, credit_columns=list(_credit(kept[0])))
    (folder / "README.md").write_text(_dataset_card(kept, classes), encoding="utf-8")
    (folder / "data").mkdir()
    for split, entries in shuffled_splits(kept).items():
        shards = _cut_into_shards(entries, folder)
        for shard_number, shard in enumerate(shards):
            name = f"data/{split}-{shard_number:05}-of-{len(shards):05}.parquet"
            with ParquetWriter(folder / name, schema) as writer:
                for start in range(0, len(shard), _PICTURES_PER_ROW_GROUP):
                    group = shard[start : start + _PICTURES_PER_ROW_GROUP]
                    rows = [_parquet_row(entry, classes[entry.label], folder, options) for entry in group]
                    writer.write_table(pa.Table.from_pylist(rows, schema))
            for row_number, entry in enumerate(shard):
                entry.path = f"{name}#{row_number}"
    shutil.rmtree(folder / "images")


def _parquet_schema(classes: Mapping[Label, DatasetClass], credit_columns: Sequence[str]) -> Any:
    import pyarrow as pa

    columns = [
        ("image", pa.struct({"bytes": pa.binary(), "path": pa.string()})),
        ("label", pa.int64()),
        ("weak_box", pa.list_(pa.float64())),
        ("score", pa.float64()),
    ]
    for name in credit_columns:
        columns.append((name, pa.string()))
    # This metadata makes Hugging Face's `datasets` decode the pictures and name the labels.
    class_names = [dataset_class.name for dataset_class in classes.values()]
    features = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": class_names}}
    return pa.schema(columns, {"huggingface": json.dumps({"info": {"features": features}})})


def _parquet_row(entry: Entry, dataset_class: DatasetClass, folder: Path, options: DatasetOptions) -> dict[str, Any]:
    return {
        "image": {"bytes": (folder / entry.path).read_bytes(), "path": PurePosixPath(entry.path).name},
        "label": dataset_class.number,
        "weak_box": _weak_box(entry, options),
        "score": entry.score,
        **_credit(entry),
    }


def _dataset_card(kept: Sequence[Entry], classes: Mapping[Label, DatasetClass]) -> str:
    """Return Hugging Face's data-set card. It names the classes by their folders, whose names hold no Markdown."""
    splits = ""
    for split in sorted(shuffled_splits(kept), reverse=True):  # "train" before "test"
        splits += f"  - split: {split}\n    path: data/{split}-*\n"
    licences = ""
    for name, count in count_licences(kept).most_common():
        licences += f"- {name}: {count:,}\n"
    folders = ", ".join(dataset_class.folder for dataset_class in classes.values())
    return _DATASET_CARD.format(
        splits=splits, count=len(kept), classes=folders, notice=WEAK_LABELS_NOTICE, licences=licences
    )


def write_webdataset(kept: Sequence[Entry], folder: Path, options: DatasetOptions) -> None:
    """Write tar files under data/, and classes.txt. Each entry's path becomes FILE#KEY."""
    classes = number_classes(kept)
    (folder / "data").mkdir()
    for split, entries in shuffled_splits(kept).items():
        for shard_number, shard in enumerate(_cut_into_shards(entries, folder)):
            name = f"data/{split}-{shard_number:06}.tar"
            with tarfile.open(folder / name, "w") as tar:
                for index, entry in enumerate(shard):
                    key = f"{split}{shard_number:06}{index:07}"
                    sample = _webdataset_sample(entry, classes[entry.label], folder, options)
                    _add_sample(tar, key, sample)
                    entry.path = f"{name}#{key}"
    lines = [f"{dataset_class.name}\n" for dataset_class in classes.values()]
    (folder / "classes.txt").write_text("".join(lines), encoding="utf-8")
    shutil.rmtree(folder / "images")


def _webdataset_sample(
    entry: Entry, dataset_class: DatasetClass, folder: Path, options: DatasetOptions
) -> dict[str, bytes]:
    """Return the files of one sample, by their suffixes."""
    metadata = {
        "query": dataset_class.name,
        "weak_box": _weak_box(entry, options),
        "score": entry.score,
        **_credit(entry),
    }
    return {
        "jpg": _read_as_jpeg(folder / entry.path),  # also for a PNG, because a loader asks for one suffix
        "txt": dataset_class.name.encode(),
        "cls": str(dataset_class.number).encode(),
        "json": json.dumps(metadata).encode(),
    }


def _add_sample(tar: tarfile.TarFile, key: str, sample: Mapping[str, bytes]) -> None:
    for suffix, data in sample.items():
        member = tarfile.TarInfo(f"{key}.{suffix}")
        member.size = len(data)
        tar.addfile(member, io.BytesIO(data))


def _read_as_jpeg(file: Path) -> bytes:
    if file.suffix == ".jpg":
        return file.read_bytes()
    buffer = io.BytesIO()
    with Image.open(file) as image:
        image.save(buffer, "JPEG", quality=95, subsampling=0)
    return buffer.getvalue()


def _cut_into_shards(entries: Sequence[Entry], folder: Path) -> list[list[Entry]]:
    shards: list[list[Entry]] = []
    shard_bytes = 0
    for entry in entries:
        if not shards or shard_bytes >= _SHARD_BYTES:
            shards.append([])
            shard_bytes = 0
        shards[-1].append(entry)
        shard_bytes += (folder / entry.path).stat().st_size
    return shards


def _weak_box(entry: Entry, options: DatasetOptions) -> Box | None:
    """Return the detector's best box. A saliency box is too loose to train on, so it is given only on request."""
    if not entry.boxes and options.boxes != "saliency":
        return None
    if options.crop:
        return WHOLE
    return entry.box


def _credit(entry: Entry) -> dict[str, str]:
    """Return a picture's origin and licence as valid Unicode, which a file's name need not be."""
    hit = entry.picture.hit
    credit = {
        "url": entry.url,
        "page": hit.page,
        "source_title": hit.title,
        "creator": hit.creator,
        "licence": hit.licence,
        "licence_url": hit.licence_url,
    }
    return {name: text.encode(errors="replace").decode() for name, text in credit.items()}
