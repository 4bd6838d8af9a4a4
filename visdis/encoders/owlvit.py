"""OWL-ViT, which boxes whatever it is given the name of. Importing this does not import torch."""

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
MOST_BOXES = 100  # in a picture, as in COCO's evaluation
FILES = (
    *("config.json", "preprocessor_config.json", "tokenizer_config.json", "special_tokens_map.json"),
    *("vocab.json", "merges.txt", "model.safetensors"),
)
_SAME_OBJECT = 0.3  # IoU
_busy = threading.Lock()  # one picture at a time uses every core already


def find_boxes(image: Image.Image, names: Sequence[str]) -> list[Floats]:
    """Return the boxes for each name, from one pass over the picture.

    Each array has a row for each box, the surest first: x0, y0, x1, y1 as fractions, and the confidence.
    """
    require_torch()
    folder = from_hub(REPOSITORY, *FILES)  # a download must not hold the lock
    import torch
    from torchvision.ops import box_convert, nms

    from visdis.encoders.device import best_device, best_precision, one_at_a_time

    device = best_device()
    precision = best_precision(device)
    with _busy, one_at_a_time(device), torch.inference_mode():
        processor, model = _load(folder, device, precision)
        queries = torch.cat([_query(folder, device, precision, name) for name in names])
        pixels = processor(images=image, return_tensors="pt").pixel_values.to(device)
        # Only the tower: in half precision a box's edges would move in steps of 1/256.
        with torch.autocast(device.type, precision, enabled=precision != torch.float32):
            cells = model.image_embedder(pixels)[0].float()
        tokens = cells.flatten(1, 2)
        by_name = model.class_predictor(tokens, queries[None])[0][0].T.sigmoid().cpu()
        boxes = box_convert(model.box_predictor(tokens, cells)[0], "cxcywh", "xyxy").clip(0, 1).cpu()
    found = []
    for confidences in by_name:
        best = nms(boxes, confidences, _SAME_OBJECT)[:MOST_BOXES]
        found.append(torch.column_stack([boxes, confidences])[best].numpy().astype(np.float16))
    return found


@lru_cache(maxsize=4096)
def _query(folder: Path, device: Any, precision: Any, name: str) -> Any:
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
