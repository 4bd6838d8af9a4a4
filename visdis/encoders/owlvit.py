"""OWL-ViT, an open-vocabulary object detector. Importing this does not import torch."""

import threading
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from visdis.encoders.hardware import require_torch
from visdis.encoders.hub import MODELS, from_hub
from visdis.model.arrays import Floats

REPOSITORY = "google/owlvit-base-patch32"
KEY = f"owlvit|{MODELS[REPOSITORY].revision}|1"  # boxes are stored under it: change it with anything below
MAX_BOXES_PER_NAME = 100  # in a picture, as in COCO's evaluation
FILES = (
    "config.json",
    "preprocessor_config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "vocab.json",
    "merges.txt",
    "model.safetensors",
)
_NMS_IOU = 0.3  # two boxes that overlap by more than this show the same object
_inference_lock = threading.Lock()  # one picture at a time uses every core already


def find_boxes(image: Image.Image, names: Sequence[str]) -> list[Floats]:
    """Return the boxes for each name, from one pass over the picture.

    Each array has a row for each box, the most confident first: x0, y0, x1, y1 as fractions, and the confidence.
    """
    require_torch()
    folder = from_hub(REPOSITORY, *FILES)  # a download must not hold the lock
    import torch
    from torchvision.ops import box_convert, nms

    from visdis.encoders.device import best_device, best_precision, one_at_a_time

    device = best_device()
    precision = best_precision(device)
    with _inference_lock, one_at_a_time(device), torch.inference_mode():
        processor, model = _load(folder, device, precision)
        queries = torch.cat([_embed_name(folder, device, precision, name) for name in names])
        pixels = processor(images=image, return_tensors="pt").pixel_values.to(device)
        # The heads stay in float32, because in half precision a box's edges would move in steps of 1/256.
        with torch.autocast(device.type, precision, enabled=precision != torch.float32):
            feature_map = model.image_embedder(pixels)[0].float()
        tokens = feature_map.flatten(1, 2)
        logits = model.class_predictor(tokens, queries[None])[0]  # (1, boxes, names)
        confidences_by_name = logits[0].T.sigmoid().cpu()
        centred_boxes = model.box_predictor(tokens, feature_map)[0]
        boxes = box_convert(centred_boxes, "cxcywh", "xyxy").clip(0, 1).cpu()
    found = []
    for confidences in confidences_by_name:
        best = nms(boxes, confidences, _NMS_IOU)[:MAX_BOXES_PER_NAME]
        rows = torch.column_stack([boxes, confidences])[best]
        found.append(rows.numpy().astype(np.float16))
    return found


@lru_cache(maxsize=4096)
def _embed_name(folder: Path, device: Any, precision: Any, name: str) -> Any:
    """Return the embedding of a name, of shape (1, d)."""
    processor, model = _load(folder, device, precision)
    words = processor(text=[f"a photo of a {name}"], truncation=True, return_tensors="pt").to(device)
    return model.owlvit.get_text_features(**words).pooler_output


@cache
def _load(folder: Path, device: Any, precision: Any) -> tuple[Any, Any]:
    from transformers import OwlViTForObjectDetection, OwlViTProcessor

    from visdis.encoders.networks import pretrained

    model = pretrained(OwlViTForObjectDetection, folder).eval().to(device)
    model.owlvit.vision_model.to(precision)  # autocast alone would convert every weight again for every picture
    return OwlViTProcessor.from_pretrained(folder), model
