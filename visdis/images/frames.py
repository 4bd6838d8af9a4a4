"""Tells a fixed camera's different frames from copies.

The copy finder joins pictures that share three quarters of their area. That is right for an export's split, which
must keep such frames together. An audit drops copies, so it also asks that no subject has come, gone or moved.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import cv2
import numpy as np

from visdis.images.alignment import ScaledPicture, alignments
from visdis.images.decode import decode
from visdis.model.arrays import Floats, Rows
from visdis.progress import Progress

_ORIGINALS_COMPARED = 3  # with each picture, the nearest by embedding
_MAX_CACHED_PICTURES = 256
# A subject is a solid patch that differs. A watermark's strokes are thinner, and so is the blur of a resized copy.
_MIN_DIFFERENCE = 20  # of 255
_MIN_SUBJECT_SHAPE = np.ones((9, 9), np.uint8)  # in a picture of about 224 by 224 pixels
_MARGIN = 0.12  # of the height, at the top and at the bottom, where captions and time stamps are


def without_other_frames(
    groups: Rows, ids: Sequence[str], vectors: Floats, read: Callable[[str], bytes], progress: Progress
) -> Rows:
    """Split the groups that `copies_among` found, and return for each picture the index of its original, or its own."""

    @lru_cache(_MAX_CACHED_PICTURES)
    def load(picture_id: str) -> ScaledPicture:
        return ScaledPicture.from_image(decode(read(picture_id)))

    originals = np.arange(len(ids))
    originals_by_group: dict[int, list[int]] = defaultdict(list)
    for index, group in enumerate(groups.tolist()):
        progress("Telling frames from copies", index, len(ids))
        earlier = np.array(originals_by_group[group], np.intp)
        nearest = earlier[np.argsort(-vectors[earlier] @ vectors[index])[:_ORIGINALS_COMPARED]]
        for other in nearest:
            if ids[other] == ids[index] or not differ_in_subject(load(ids[other]), load(ids[index])):
                originals[index] = other
                break
        else:
            originals_by_group[group].append(index)
    return originals


def differ_in_subject(a: ScaledPicture, b: ScaledPicture) -> bool:
    """Return whether two pictures of one scene differ in some solid patch, however they are laid on each other."""
    if a.is_line_art and b.is_line_art:  # these were compared pixel for pixel
        return False
    return all(_has_differing_patch(a, target, transform) for target, transform in _overlays(a, b))


def _overlays(a: ScaledPicture, b: ScaledPicture) -> Iterator[tuple[ScaledPicture, np.ndarray]]:
    """Yield the alignments by keypoints, and then those for a smooth picture that has too few."""
    yield from alignments(a, b)
    height_scale, width_scale = np.divide(b.grey.shape, a.grey.shape)
    stretch = np.array([[width_scale, 0, 0], [0, height_scale, 0]])
    yield b, stretch
    yield b.mirrored, stretch


def _has_differing_patch(a: ScaledPicture, b: ScaledPicture, transform: np.ndarray) -> bool:
    size = b.grey.shape[::-1]
    compared = (cv2.warpAffine(_without_margins(a), transform, size) & _without_margins(b)) > 0
    if not compared.any():
        return True
    warped = cv2.warpAffine(a.rgb, transform, size, borderMode=cv2.BORDER_REPLICATE)
    first = cv2.GaussianBlur(warped, (0, 0), 1).astype(np.float32)
    second = cv2.GaussianBlur(b.rgb, (0, 0), 1).astype(np.float32)
    # A copy may be grey, brighter or tinted. So each picture's colours are predicted from the other's, and the
    # direction that works better counts.
    return _has_patch(_residuals(first, second, compared)) and _has_patch(_residuals(second, first, compared))


def _without_margins(picture: ScaledPicture) -> np.ndarray:
    mask = np.zeros_like(picture.grey)
    margin = round(_MARGIN * len(mask))
    mask[margin:-margin] = 1
    return mask


def _residuals(source: Floats, target: Floats, compared: np.ndarray) -> Floats:
    """Return how far each pixel of `target` is from the best affine map of the colours of `source`."""
    inputs = np.column_stack([source[compared], np.ones(compared.sum(), np.float32)])
    outputs = target[compared]
    mapping, *_ = np.linalg.lstsq(inputs[::7], outputs[::7])  # every seventh pixel is enough
    residuals = np.zeros(compared.shape, np.float32)
    residuals[compared] = np.abs(inputs @ mapping - outputs).max(axis=1)
    return residuals


def _has_patch(residuals: Floats) -> bool:
    differs = (residuals > _MIN_DIFFERENCE).astype(np.uint8)
    return bool(cv2.erode(differs, _MIN_SUBJECT_SHAPE, borderValue=0).any())
