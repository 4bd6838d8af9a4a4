"""COCO's captions format, as the records of a table."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any


def coco_records(document: Any, path: Path) -> list[dict[str, Any]]:
    """A record for each picture of the document at `path`. Empty when it is not in COCO's format."""
    if not isinstance(document, dict) or not document.get("images") or "annotations" not in document:
        return []
    names = {category.get("id"): category.get("name") for category in document.get("categories") or ()}
    captions, things = defaultdict(list), defaultdict(set)
    for annotation in document["annotations"]:
        things[str(annotation.get("image_id"))].add(names.get(annotation.get("category_id")))
        if annotation.get("caption"):
            captions[str(annotation["image_id"])].append(" ".join(annotation["caption"].split()))
    labels = {image: some.pop() for image, some in things.items() if len(some) == 1}
    licences = {licence.get("id"): licence for licence in document.get("licenses") or ()}
    folder = _picture_folder(path, [image["file_name"] for image in document["images"][:100]])
    return [
        {
            "file": "" if folder is None and image.get("coco_url") else (folder or "") + image["file_name"],
            "url": image.get("coco_url"),
            "licence": licences.get(image.get("license"), {}).get("name"),
            "licence_url": licences.get(image.get("license"), {}).get("url"),
        }
        | ({"caption": captions[str(image["id"])]} if captions else {})
        | ({"label": labels.get(str(image["id"]))} if names else {})
        | ({"query": image["query"]} if "query" in image else {})
        for image in document["images"]
    ]


def _picture_folder(path: Path, names: list[str]) -> str | None:
    """COCO names no folder, but keeps the pictures of annotations/captions_val2017.json in val2017/."""
    split = path.stem.rpartition("_")[2]
    folders = (up + down for up in ("", "../") for down in ("", f"{split}/", "images/", f"images/{split}/"))
    return next((f for f in folders if any(os.path.lexists(path.parent / f / name) for name in names)), None)
