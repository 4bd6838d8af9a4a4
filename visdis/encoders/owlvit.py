"""OWL-ViT, which boxes whatever it is given the name of. Importing this does not import torch."""

import threading
from functools import cache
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


def find_boxes(image: Image.Image, name: str) -> Floats:
    """Shape (MOST_BOXES, 5): x0, y0, x1, y1 as fractions and the confidence, the surest first, then rows of zeros."""
    require_torch()
    folder = from_hub(REPOSITORY, *FILES)  # a download must not hold the lock
    import torch
    from torchvision.ops import box_convert, nms

    from visdis.encoders.device import best_device, best_precision, one_at_a_time

    device = best_device()
    precision = best_precision(device)
    with _busy, one_at_a_time(device), torch.inference_mode():
        processor, model = _load(folder, device, precision)
        words = processor(text=[f"a photo of a {name}"], truncation=True, return_tensors="pt").to(device)
        pixels = processor(images=image, return_tensors="pt").pixel_values.to(device)
        # Only the tower: in half precision a box's edges would move in steps of 1/256.
        with torch.autocast(device.type, precision, enabled=precision != torch.float32):
            cells = model.image_embedder(pixels)[0].float()
        tokens, query = cells.flatten(1, 2), model.owlvit.get_text_features(**words).pooler_output
        confidences = model.class_predictor(tokens, query[None])[0].sigmoid().flatten().cpu()
        boxes = box_convert(model.box_predictor(tokens, cells)[0], "cxcywh", "xyxy").clip(0, 1).cpu()
    found = torch.column_stack([boxes, confidences])[nms(boxes, confidences, _SAME_OBJECT)[:MOST_BOXES]].numpy()
    return np.pad(found, ((0, MOST_BOXES - len(found)), (0, 0))).astype(np.float16)


@cache
def _load(folder: Path, device: Any, precision: Any) -> tuple[Any, Any]:
    from transformers import OwlViTForObjectDetection, OwlViTProcessor

    from visdis.encoders.networks import pretrained

    model = pretrained(OwlViTForObjectDetection, folder).eval().to(device)
    model.owlvit.vision_model.to(precision)  # autocast alone would convert every weight again for every picture
    return OwlViTProcessor.from_pretrained(folder), model
