"""COCO and YOLO, the formats whose labels are boxes. Both add annotation files beside the folders of pictures."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from PIL import Image

from visdis.export.classes import WEAK_LABELS_NOTICE, DatasetClass, number_classes, shuffled_splits
from visdis.export.manifest import Entry
from visdis.export.names import Label
from visdis.export.options import DatasetOptions
from visdis.model.arrays import Box
from visdis.model.localise import WHOLE


class _Instance(NamedTuple):
    """One object in a picture."""

    class_number: int
    box: Box
    confidence: float | None  # the detector's, if it has run


def write_coco(kept: Sequence[Entry], folder: Path, options: DatasetOptions) -> None:
    """Write annotations/instances_SPLIT.json for each split. COCO's ids start at 1."""
    classes = number_classes(kept)
    categories = [{"id": number + 1, "name": name} for number, name, _ in classes.values()]
    licence_ids = _number_licences(kept)
    licences = [{"id": id, "name": name, "url": url} for (name, url), id in licence_ids.items()]
    (folder / "annotations").mkdir()
    for split, entries in shuffled_splits(kept).items():
        images = []
        annotations: list[dict[str, Any]] = []
        for image_id, entry in enumerate(entries, start=1):
            with Image.open(folder / entry.path) as image:
                size = image.size
            images.append(_coco_image(entry, image_id, size, classes[entry.label].name, licence_ids))
            for instance in _instances(entry, classes, options):
                annotations.append(_coco_annotation(instance, len(annotations) + 1, image_id, size))
        document = {
            "info": {"description": WEAK_LABELS_NOTICE},
            "licenses": licences,
            "categories": categories,
            "images": images,
            "annotations": annotations,
        }
        (folder / "annotations" / f"instances_{split}.json").write_text(json.dumps(document), encoding="utf-8")


def _number_licences(kept: Sequence[Entry]) -> dict[tuple[str, str], int]:
    """Return an id for each licence, by its name and URL."""
    licences = {(entry.picture.hit.licence, entry.picture.hit.licence_url) for entry in kept}
    return {licence: id for id, licence in enumerate(sorted(licences), start=1)}


def _coco_image(
    entry: Entry, id: int, size: tuple[int, int], class_name: str, licence_ids: Mapping[tuple[str, str], int]
) -> dict[str, Any]:
    hit = entry.picture.hit
    width, height = size
    split_folder = PurePosixPath("images", entry.split)  # where readers look for a split's pictures
    return {
        "id": id,
        "file_name": PurePosixPath(entry.path).relative_to(split_folder).as_posix(),
        "width": width,
        "height": height,
        "query": class_name,
        "license": licence_ids[hit.licence, hit.licence_url],
        "creator": hit.creator,
        "coco_url": entry.url,
        "classifier_score": entry.score,
    }


def _coco_annotation(instance: _Instance, id: int, image_id: int, size: tuple[int, int]) -> dict[str, Any]:
    width, height = size
    left, top, right, bottom = instance.box
    x0, x1 = round(left * width, 2), round(right * width, 2)
    y0, y1 = round(top * height, 2), round(bottom * height, 2)
    annotation = {
        "id": id,
        "image_id": image_id,
        "category_id": instance.class_number + 1,
        "bbox": [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)],
        "area": round((x1 - x0) * (y1 - y0), 2),
        "segmentation": [[x0, y0, x1, y0, x1, y1, x0, y1]],  # COCO's readers require a polygon
        "iscrowd": 0,
        "weak": True,
    }
    if instance.confidence is not None:
        annotation["score"] = instance.confidence
    return annotation


def write_yolo(kept: Sequence[Entry], folder: Path, options: DatasetOptions) -> None:
    """Write a text file under labels/ for each picture, and data.yaml."""
    classes = number_classes(kept)
    for entry in kept:
        file = folder / "labels" / PurePosixPath(entry.path).relative_to("images").with_suffix(".txt")
        file.parent.mkdir(parents=True, exist_ok=True)
        lines = [_yolo_line(instance) for instance in _instances(entry, classes, options)]
        file.write_text("".join(lines), encoding="utf-8")

    config = [f"# {WEAK_LABELS_NOTICE}", "train: images/train", "val: images/test", "names:"]
    for number, name, _ in classes.values():
        quoted_name = json.dumps(name, ensure_ascii=False)  # a JSON string is also a YAML string
        config.append(f"  {number}: {quoted_name}")
    (folder / "data.yaml").write_text("\n".join(config) + "\n", encoding="utf-8")


def _yolo_line(instance: _Instance) -> str:
    """Return the class, the box's centre and the box's size, in fractions of the picture."""
    x0, y0, x1, y1 = instance.box
    return f"{instance.class_number} {(x0 + x1) / 2:.6f} {(y0 + y1) / 2:.6f} {x1 - x0:.6f} {y1 - y0:.6f}\n"


def _instances(entry: Entry, classes: Mapping[Label, DatasetClass], options: DatasetOptions) -> list[_Instance]:
    """Return the objects in an exported picture. A crop holds only the most confident one, which fills it."""
    own_class = classes[entry.label].number
    confidence = entry.boxes[0].confidence if entry.boxes else None
    if options.crop:
        return [_Instance(own_class, WHOLE, confidence)]
    instances = [_Instance(own_class, entry.box or WHOLE, confidence)]
    for detection in entry.boxes[1:]:
        instances.append(_Instance(own_class, detection.box, detection.confidence))
    for label, detection in entry.other_boxes:
        if label in classes:
            instances.append(_Instance(classes[label].number, detection.box, detection.confidence))
    return instances
