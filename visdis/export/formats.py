"""The formats that trainers read. Each starts from the folders of pictures, and adds to them or replaces them."""

import io
import json
import re
import shutil
import tarfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from PIL import Image

from visdis.export.manifest import Entry
from visdis.method.arrays import Box
from visdis.method.localise import WHOLE

WEAK = "The senses and the boxes are weak labels: visdis found them with a model, and nobody drew or checked them."
_SHARD_BYTES = 500_000_000
_ROW_GROUP = 100  # pictures, as Hugging Face advises


def write_coco(kept: Sequence[Entry], folder: Path, cropped: bool) -> None:
    classes = _classes(kept)
    terms = sorted({(entry.picture.hit.licence, entry.picture.hit.licence_url) for entry in kept})
    licences = {each: number for number, each in enumerate(terms, start=1)}
    (folder / "annotations").mkdir()
    for split, entries in _splits(kept).items():
        images, annotations = [], []
        for number, entry in enumerate(entries, start=1):
            with Image.open(folder / entry.path) as image:
                width, height = image.size
            hit, (x0, y0, x1, y1) = entry.picture.hit, _box(entry, cropped)
            box = [round(value, 2) for value in (x0 * width, y0 * height, (x1 - x0) * width, (y1 - y0) * height)]
            images.append(
                {"id": number, "file_name": entry.path, "width": width, "height": height, "query": _name(entry)}
                | {"license": licences[hit.licence, hit.licence_url], "creator": hit.creator, "coco_url": entry.url}
            )
            annotations.append(
                {"id": number, "image_id": number, "category_id": classes[_name(entry)] + 1, "bbox": box}
                | {
                    "area": round(box[2] * box[3], 2),
                    "iscrowd": 0,
                    "segmentation": [],
                    "weak": True,
                    "score": entry.score,
                }
            )
        document = {
            "info": {"description": WEAK},
            "licenses": [{"id": number, "name": name, "url": url} for (name, url), number in licences.items()],
            "categories": [{"id": number + 1, "name": name} for name, number in classes.items()],
            "images": images,
            "annotations": annotations,
        }
        (folder / "annotations" / f"instances_{split}.json").write_text(json.dumps(document), encoding="utf-8")


def write_yolo(kept: Sequence[Entry], folder: Path, cropped: bool) -> None:
    classes = _classes(kept)
    for entry in kept:
        x0, y0, x1, y1 = _box(entry, cropped)
        file = folder / "labels" / PurePosixPath(entry.path).relative_to("images").with_suffix(".txt")
        file.parent.mkdir(parents=True, exist_ok=True)
        box = " ".join(f"{value:.6f}" for value in ((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0))
        file.write_text(f"{classes[_name(entry)]} {box}\n", encoding="utf-8")
    split = any(entry.split for entry in kept)
    places = (
        "train: images/train\nval: images/test" if split else "# There is no test split.\ntrain: images\nval: images"
    )
    names = "".join(f"  {number}: {json.dumps(name, ensure_ascii=False)}\n" for name, number in classes.items())
    (folder / "data.yaml").write_text(f"# {WEAK}\n{places}\nnames:\n{names}", encoding="utf-8")


def write_parquet(kept: Sequence[Entry], folder: Path, cropped: bool) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    classes, texts = _classes(kept), list(_credit(kept[0]))
    features = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": list(classes)}}
    columns = [("image", pa.struct({"bytes": pa.binary(), "path": pa.string()})), ("label", pa.int64())]
    columns += [("weak_box", pa.list_(pa.float64())), ("score", pa.float64()), *((name, pa.string()) for name in texts)]
    schema = pa.schema(columns, {"huggingface": json.dumps({"info": {"features": features}})})
    (folder / "data").mkdir()
    for split, shards in _shards(kept, folder).items():
        for number, entries in enumerate(shards):
            name = f"data/{split}-{number:05}-of-{len(shards):05}.parquet"
            with ParquetWriter(folder / name, schema) as writer:
                for start in range(0, len(entries), _ROW_GROUP):
                    rows = [
                        {"image": {"bytes": (folder / e.path).read_bytes(), "path": PurePosixPath(e.path).name}}
                        | {"label": classes[_name(e)], "weak_box": _box(e, cropped), "score": e.score, **_credit(e)}
                        for e in entries[start : start + _ROW_GROUP]
                    ]
                    writer.write_table(pa.Table.from_pylist(rows, schema))
            for row, entry in enumerate(entries):
                entry.path = f"{name}#{row}"
    (folder / "README.md").write_text(_card(kept, list(classes)), encoding="utf-8")
    shutil.rmtree(folder / "images")


def write_webdataset(kept: Sequence[Entry], folder: Path, cropped: bool) -> None:
    classes = _classes(kept)
    (folder / "data").mkdir()
    for split, shards in _shards(kept, folder).items():
        for number, entries in enumerate(shards):
            with tarfile.open(folder / (name := f"data/{split}-{number:06}.tar"), "w") as tar:
                for place, entry in enumerate(entries):
                    about = {
                        "query": _name(entry),
                        "weak_box": _box(entry, cropped),
                        "score": entry.score,
                        **_credit(entry),
                    }
                    # A loader asks for one suffix, so a PNG becomes a JPEG.
                    parts = {"jpg": _jpeg(folder / entry.path), "txt": _name(entry).encode()}
                    parts |= {"cls": b"%d" % classes[_name(entry)], "json": json.dumps(about).encode()}
                    key = f"{split}{number:06}{place:07}"
                    for suffix, data in parts.items():
                        member = tarfile.TarInfo(f"{key}.{suffix}")
                        member.size = len(data)
                        tar.addfile(member, io.BytesIO(data))
                    entry.path = f"{name}#{key}"
    (folder / "classes.txt").write_text("".join(f"{name}\n" for name in classes), encoding="utf-8")
    shutil.rmtree(folder / "images")


# Each is given the kept entries, the export's folder, and whether the pictures are cropped to their boxes.
CONVERTERS: dict[str, Callable[[Sequence[Entry], Path, bool], None]] = {
    "folders": lambda *_: None,
    "coco": write_coco,
    "yolo": write_yolo,
    "parquet": write_parquet,
    "webdataset": write_webdataset,
}


def _name(entry: Entry) -> str:
    """Its folder's, which is safe anywhere and tells two keywords' senses apart."""
    return PurePosixPath(entry.path).parent.name


def _classes(kept: Sequence[Entry]) -> dict[str, int]:
    """Numbered as ImageFolder numbers them."""
    return {name: number for number, name in enumerate(sorted(set(map(_name, kept))))}


def _box(entry: Entry, cropped: bool) -> Box:
    return WHOLE if cropped or not entry.box else entry.box


def _credit(entry: Entry) -> dict[str, str]:
    hit = entry.picture.hit
    credit = {"url": entry.url, "page": hit.page, "source_title": hit.title, "creator": hit.creator}
    credit |= {"licence": hit.licence, "licence_url": hit.licence_url}
    return {name: text.encode(errors="replace").decode() for name, text in credit.items()}


def _splits(kept: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Each shuffled, as a shard is read in order. An id is a hash, so every export shuffles alike."""
    splits = defaultdict(list)
    for entry in sorted(kept, key=lambda entry: entry.picture.id):
        splits[entry.split or "train"].append(entry)
    return splits


def _shards(kept: Sequence[Entry], folder: Path) -> dict[str, list[list[Entry]]]:
    def cut(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
        start = size = 0
        for end, entry in enumerate(entries, start=1):
            size += (folder / entry.path).stat().st_size
            if size >= _SHARD_BYTES or end == len(entries):
                yield list(entries[start:end])
                start, size = end, 0

    return {split: list(cut(entries)) for split, entries in _splits(kept).items()}


def _jpeg(file: Path) -> bytes:
    if file.suffix == ".jpg":
        return file.read_bytes()
    with Image.open(file) as image:
        image.save(buffer := io.BytesIO(), "JPEG", quality=95, subsampling=0)
    return buffer.getvalue()


def _card(kept: Sequence[Entry], classes: Sequence[str]) -> str:
    """Hugging Face's data-set card."""
    splits = "".join(f"  - split: {split}\n    path: data/{split}-*\n" for split in sorted(_splits(kept), reverse=True))
    licences = Counter(" ".join(re.findall(r"[\w.-]+", entry.picture.hit.licence)) or "not stated" for entry in kept)
    return (
        f"---\ntask_categories:\n- image-classification\nlicense: other\nconfigs:\n- config_name: default\n"
        f"  data_files:\n{splits}---\n\n# Visual senses\n\n"
        f"{len(kept):,} pictures in these classes: {', '.join(classes)}."
        f"\n\n{WEAK} `weak_box` is x0, y0, x1, y1 as fractions of the picture.\n\n"
        "## Licences\n\nEach picture keeps its own licence and credit, which its row states.\n\n"
        + "".join(f"- {name}: {count:,}\n" for name, count in licences.most_common())
    )
