"""The formats that trainers read. Each starts from the folders of pictures, and adds to them or replaces them."""

import io
import json
import shutil
import tarfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from PIL import Image

from visdis.export.manifest import Entry, count_licences
from visdis.export.options import DatasetOptions
from visdis.model.arrays import Box
from visdis.model.localise import WHOLE

WEAK = "The senses and the boxes are weak labels: visdis found them with a model, and nobody drew or checked them."
_SHARD_BYTES = 500_000_000
_ROW_GROUP = 100  # pictures, as Hugging Face advises


def write_coco(kept: Sequence[Entry], folder: Path, options: DatasetOptions) -> None:
    classes = _classes(kept)
    terms = sorted({(entry.picture.hit.licence, entry.picture.hit.licence_url) for entry in kept})
    licences = {each: number for number, each in enumerate(terms, start=1)}
    (folder / "annotations").mkdir()
    for split, entries in _splits(kept).items():
        images = []
        annotations: list[dict[str, Any]] = []
        for number, entry in enumerate(entries, start=1):
            with Image.open(folder / entry.path) as image:
                width, height = image.size
            hit, name = entry.picture.hit, classes[entry.label].name
            # Readers look for a split's pictures in images/<split>/.
            file = PurePosixPath(entry.path).relative_to(PurePosixPath("images", entry.split)).as_posix()
            images.append(
                {"id": number, "file_name": file, "width": width, "height": height, "query": name}
                | {"license": licences[hit.licence, hit.licence_url], "creator": hit.creator, "coco_url": entry.url}
                | {"classifier_score": entry.score}
            )
            for category, box, confidence in _instances(entry, classes, options):
                annotations.append(
                    {"id": len(annotations) + 1, "image_id": number, "category_id": category + 1}
                    | _outline(box, width, height)
                    | {"iscrowd": 0, "weak": True}
                    | ({} if confidence is None else {"score": confidence})
                )
        document = {
            "info": {"description": WEAK},
            "licenses": [{"id": number, "name": name, "url": url} for (name, url), number in licences.items()],
            "categories": [{"id": number + 1, "name": name} for number, name in classes.values()],
            "images": images,
            "annotations": annotations,
        }
        (folder / "annotations" / f"instances_{split}.json").write_text(json.dumps(document), encoding="utf-8")


def write_yolo(kept: Sequence[Entry], folder: Path, options: DatasetOptions) -> None:
    classes = _classes(kept)
    for entry in kept:
        file = folder / "labels" / PurePosixPath(entry.path).relative_to("images").with_suffix(".txt")
        file.parent.mkdir(parents=True, exist_ok=True)
        lines = (
            f"{number} {(x0 + x1) / 2:.6f} {(y0 + y1) / 2:.6f} {x1 - x0:.6f} {y1 - y0:.6f}\n"
            for number, (x0, y0, x1, y1), _ in _instances(entry, classes, options)
        )
        file.write_text("".join(lines), encoding="utf-8")
    places = "train: images/train\nval: images/test"
    names = "".join(f"  {number}: {json.dumps(name, ensure_ascii=False)}\n" for number, name in classes.values())
    (folder / "data.yaml").write_text(f"# {WEAK}\n{places}\nnames:\n{names}", encoding="utf-8")


def write_parquet(kept: Sequence[Entry], folder: Path, options: DatasetOptions) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    classes, texts = _classes(kept), list(_credit(kept[0]))
    names = [name for _, name in classes.values()]
    features = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": names}}
    columns = [("image", pa.struct({"bytes": pa.binary(), "path": pa.string()})), ("label", pa.int64())]
    columns += [("weak_box", pa.list_(pa.float64())), ("score", pa.float64()), *((name, pa.string()) for name in texts)]
    schema = pa.schema(columns, {"huggingface": json.dumps({"info": {"features": features}})})
    (folder / "README.md").write_text(_card(kept), encoding="utf-8")
    (folder / "data").mkdir()
    for split, shards in _shards(kept, folder).items():
        for number, entries in enumerate(shards):
            name = f"data/{split}-{number:05}-of-{len(shards):05}.parquet"
            with ParquetWriter(folder / name, schema) as writer:
                for start in range(0, len(entries), _ROW_GROUP):
                    rows = [
                        {"image": {"bytes": (folder / e.path).read_bytes(), "path": PurePosixPath(e.path).name}}
                        | {
                            "label": classes[e.label].number,
                            "weak_box": _weak_box(e, options),
                            "score": e.score,
                            **_credit(e),
                        }
                        for e in entries[start : start + _ROW_GROUP]
                    ]
                    writer.write_table(pa.Table.from_pylist(rows, schema))
            for row, entry in enumerate(entries):
                entry.path = f"{name}#{row}"
    shutil.rmtree(folder / "images")


def write_webdataset(kept: Sequence[Entry], folder: Path, options: DatasetOptions) -> None:
    classes = _classes(kept)
    (folder / "data").mkdir()
    for split, shards in _shards(kept, folder).items():
        for number, entries in enumerate(shards):
            with tarfile.open(folder / (name := f"data/{split}-{number:06}.tar"), "w") as tar:
                for place, entry in enumerate(entries):
                    label, sense = classes[entry.label]
                    about = {
                        "query": sense,
                        "weak_box": _weak_box(entry, options),
                        "score": entry.score,
                        **_credit(entry),
                    }
                    # A loader asks for one suffix, so a PNG becomes a JPEG.
                    parts = {"jpg": _jpeg(folder / entry.path), "txt": sense.encode()}
                    parts |= {"cls": b"%d" % label, "json": json.dumps(about).encode()}
                    key = f"{split}{number:06}{place:07}"
                    for suffix, data in parts.items():
                        member = tarfile.TarInfo(f"{key}.{suffix}")
                        member.size = len(data)
                        tar.addfile(member, io.BytesIO(data))
                    entry.path = f"{name}#{key}"
    (folder / "classes.txt").write_text("".join(f"{name}\n" for _, name in classes.values()), encoding="utf-8")
    shutil.rmtree(folder / "images")


# Each is given the kept entries, the export's folder, and the options.
CONVERTERS: dict[str, Callable[[Sequence[Entry], Path, DatasetOptions], None]] = {
    "folders": lambda *_: None,
    "coco": write_coco,
    "yolo": write_yolo,
    "parquet": write_parquet,
    "webdataset": write_webdataset,
}


class _Class(NamedTuple):
    number: int
    name: str


def _folders(kept: Sequence[Entry]) -> dict[tuple[str, str], str]:
    return {entry.label: PurePosixPath(entry.path).parent.name for entry in kept}


def _classes(kept: Sequence[Entry]) -> dict[tuple[str, str], _Class]:
    """Numbered as ImageFolder numbers their folders. The keyword is added to a name that two keywords have."""
    folders = _folders(kept)
    uses = Counter(sense for _, sense in folders)
    return {
        (keyword, sense): _Class(number, sense if uses[sense] == 1 else f"{sense} ({keyword})")
        for number, (keyword, sense) in enumerate(sorted(folders, key=folders.__getitem__))
    }


def _instances(
    entry: Entry, classes: dict[tuple[str, str], _Class], options: DatasetOptions
) -> list[tuple[int, Box, float | None]]:
    """Return each object's class, its box, and the detector's confidence if it has run. A crop holds the surest."""
    own = classes[entry.label].number
    confidence = entry.boxes[0].confidence if entry.boxes else None
    if options.crop:
        return [(own, WHOLE, confidence)]
    instances = [(own, entry.box or WHOLE, confidence)]
    instances += [(own, each.box, each.confidence) for each in entry.boxes[1:]]
    for label, each in entry.other_boxes:
        if label in classes:
            instances.append((classes[label].number, each.box, each.confidence))
    return instances


def _outline(box: Box, width: int, height: int) -> dict[str, Any]:
    """In pixels. COCO's readers want a polygon too, which is the box's own."""
    x0, y0, x1, y1 = (round(edge * side, 2) for edge, side in zip(box, (width, height) * 2, strict=True))
    return {
        "bbox": [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)],
        "area": round((x1 - x0) * (y1 - y0), 2),
        "segmentation": [[x0, y0, x1, y0, x1, y1, x0, y1]],
    }


def _weak_box(entry: Entry, options: DatasetOptions) -> Box | None:
    """Return the detector's surest box. Saliency's is too loose to train on, so it must be asked for by name."""
    if not (entry.boxes or options.boxes == "saliency"):
        return None
    return WHOLE if options.crop else entry.box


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


def _card(kept: Sequence[Entry]) -> str:
    """Hugging Face's data-set card. It is Markdown, so the classes go by their folders' harmless names."""
    classes = sorted(_folders(kept).values())
    splits = "".join(f"  - split: {split}\n    path: data/{split}-*\n" for split in sorted(_splits(kept), reverse=True))
    licences = count_licences(kept)
    return (
        f"---\ntask_categories:\n- image-classification\nlicense: other\nconfigs:\n- config_name: default\n"
        f"  data_files:\n{splits}---\n\n# Visual senses\n\n"
        f"{len(kept):,} pictures in these classes: {', '.join(classes)}."
        f"\n\n{WEAK} `weak_box` is x0, y0, x1, y1 as fractions of the picture, if boxes were asked for.\n\n"
        "## Licences\n\nEach picture keeps its own licence and credit, which its row states.\n\n"
        + "".join(f"- {name}: {count:,}\n" for name, count in licences.most_common())
    )
