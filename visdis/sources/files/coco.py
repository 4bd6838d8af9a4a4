"""Converts a COCO annotation file into the records of a table."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

_MAX_PROBED_PICTURES = 100  # that are looked for on disk, to find the pictures' folder


def coco_records(document: Any, path: Path) -> list[dict[str, Any]]:
    """Return a record for each picture of the document at `path`, or none if it is not in COCO's format."""
    if not isinstance(document, dict) or not document.get("images") or "annotations" not in document:
        return []
    captions = _captions_by_image(document)
    labels = _labels_by_image(document)
    licences = {licence.get("id"): licence for licence in document.get("licenses") or ()}
    folder = _picture_folder(path, document["images"][:_MAX_PROBED_PICTURES])

    records = []
    for image in document["images"]:
        licence = licences.get(image.get("license"), {})
        record = {
            "file": _file_of(image, folder),
            "url": image.get("coco_url"),
            "licence": licence.get("name"),
            "licence_url": licence.get("url"),
        }
        if captions:
            record["caption"] = captions[str(image["id"])]
        if document.get("categories"):
            record["label"] = labels.get(str(image["id"]))
        if "query" in image:
            record["query"] = image["query"]
        records.append(record)
    return records


def _captions_by_image(document: dict[str, Any]) -> defaultdict[str, list[str]]:
    captions = defaultdict(list)
    for annotation in document["annotations"]:
        if annotation.get("caption"):
            one_line = " ".join(annotation["caption"].split())
            captions[str(annotation["image_id"])].append(one_line)
    return captions


def _labels_by_image(document: dict[str, Any]) -> dict[str, str | None]:
    """Return the category of each image whose annotations all have the same one."""
    names = {category.get("id"): category.get("name") for category in document.get("categories") or ()}
    categories = defaultdict(set)
    for annotation in document["annotations"]:
        name = names.get(annotation.get("category_id"))
        categories[str(annotation.get("image_id"))].add(name)
    return {image: found.pop() for image, found in categories.items() if len(found) == 1}


def _file_of(image: dict[str, Any], folder: str | None) -> str:
    """Return the image's path from the annotation file, or "" if it is to be downloaded."""
    if folder is None and image.get("coco_url"):
        return ""
    return (folder or "") + image["file_name"]


def _picture_folder(path: Path, images: list[dict[str, Any]]) -> str | None:
    """Return the folder that holds the images, relative to the annotation file, or None if they are not on disk.

    COCO names no folder, but keeps the pictures of annotations/captions_val2017.json in val2017/.
    """
    split = path.stem.rpartition("_")[2]
    for parent in ("", "../"):
        for child in ("", f"{split}/", "images/", f"images/{split}/"):
            folder = parent + child
            if any(os.path.lexists(path.parent / folder / image["file_name"]) for image in images):
                return folder
    return None
