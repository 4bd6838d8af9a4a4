"""Decides whether one picture is a copy of another, by aligning the two and comparing their pixels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from visdis.model.arrays import Floats
from visdis.model.duplicates import has_plain_background

_WORKING_SIDE = 224  # pictures are scaled to the area of a square with this side
_MIN_FOREGROUND_CONTRAST = 30  # of 255, against a plain background

_MIN_KEYPOINT_MATCHES = 8  # that one similarity transform must explain
_MAX_DISTANCE_RATIO = 0.75  # of a keypoint's best match to its second best, as in Lowe's ratio test
_MAX_UPRIGHT_ANGLE = np.radians(5)
_MIN_OVERLAP = 0.35  # as a share of either picture

# The fine details must correlate this well in three quarters of the overlap. The rest leaves room for a watermark.
_MIN_DETAIL_CORRELATION = 0.6
_REGIONS_PER_SIDE = 6  # of the grid in which that correlation is computed
_MIN_DETAIL_ENERGY = 2  # a region below this is too smooth to compare

_MAX_COLOUR_DIFFERENCE = 6  # of 255, at the best of the exposure gains
_EXPOSURE_GAINS = np.linspace(1, 1.2, 11)[:, None, None]

# In line art, the few commonest shades fill a large share of the foreground. The rest is edges.
_LINE_ART_SHADES = 4
_MIN_LINE_ART_SHARE = 0.35
_LINE_ART_SIZE = (32, 32)  # at which two drawings are compared
_MAX_LINE_ART_DIFFERENCE = 30  # of 255, in any pixel


@dataclass
class ScaledPicture:
    """A picture at the working size. What is derived from it is computed once, for all of its pairs."""

    rgb: np.ndarray

    @staticmethod
    def from_image(image: Image.Image) -> "ScaledPicture":
        scale = _WORKING_SIDE / (image.width * image.height) ** 0.5
        width, height = np.clip(scale * np.array(image.size), 32, 4 * _WORKING_SIDE)
        resized = image.resize((int(width), int(height)), Image.Resampling.BILINEAR)
        return ScaledPicture(np.asarray(resized))

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)

    @cached_property
    def has_plain_background(self) -> bool:
        return bool(has_plain_background(self.grey[None].astype(np.float32))[0])

    @cached_property
    def is_line_art(self) -> bool:
        """Return whether a few flat colours lie on a plain background, as in an icon. A photo's are never flat."""
        if not self.has_plain_background:
            return False
        grey = self.grey[::2, ::2].astype(np.intp)
        background_shade = np.median(grey[0])
        foreground = grey[np.abs(grey - background_shade) > _MIN_FOREGROUND_CONTRAST]
        commonest_counts = np.sort(np.bincount(foreground))[-_LINE_ART_SHADES:]
        return bool(commonest_counts.sum() > _MIN_LINE_ART_SHARE * len(foreground))

    @cached_property
    def keypoints(self) -> tuple[Floats, np.ndarray]:
        """Return the positions and the descriptors of the picture's ORB keypoints."""
        orb = cv2.ORB.create(300, nlevels=5, edgeThreshold=15, patchSize=21, fastThreshold=7)
        points, descriptors = orb.detectAndCompute(self.grey, None)
        positions = np.array([point.pt for point in points], np.float32)
        return positions, descriptors

    @cached_property
    def mirrored(self) -> "ScaledPicture":
        return ScaledPicture(np.ascontiguousarray(self.rgb[:, ::-1]))


def is_copy(a: ScaledPicture, b: ScaledPicture, *, must_be_rotated: bool) -> bool:
    """Return whether `b` is `a` after cropping, scaling, rotating, mirroring or small edits.

    With `must_be_rotated`, an alignment of two photos that leaves them upright does not count.
    """
    if a.is_line_art and b.is_line_art:  # any two drawings of a circle could be aligned
        return _is_same_drawing(a, b)
    both_plain = a.has_plain_background and b.has_plain_background
    for target, transform in alignments(a, b):
        angle = np.arctan2(transform[1, 0], transform[0, 0])
        if must_be_rotated and abs(angle) <= _MAX_UPRIGHT_ANGLE:
            continue
        details_match = _detail_correlation(a, target, transform) >= _MIN_DETAIL_CORRELATION
        # On a plain background, two products may have the same outline and differ only in colour.
        if details_match and (not both_plain or _have_same_colours(a, target, transform)):
            return True
    return False


def _is_same_drawing(a: ScaledPicture, b: ScaledPicture) -> bool:
    """Return whether the two match pixel for pixel at a small size, as they are or after quarter turns."""
    small_a = cv2.resize(a.grey, _LINE_ART_SIZE, interpolation=cv2.INTER_AREA)
    small_b = cv2.resize(b.grey, _LINE_ART_SIZE, interpolation=cv2.INTER_AREA)
    for quarter_turns in range(4):
        difference = cv2.absdiff(np.rot90(small_a, quarter_turns), small_b)
        if difference.max() <= _MAX_LINE_ART_DIFFERENCE:
            return True
    return False


def alignments(a: ScaledPicture, b: ScaledPicture) -> Iterator[tuple[ScaledPicture, np.ndarray]]:
    """Yield `b` or its mirror image, each time with a transform that may map `a` onto it."""
    # The identity comes first, because a watermark can attract all of a picture's keypoints.
    if np.allclose(a.grey.shape, b.grey.shape, atol=1):
        yield b, np.eye(2, 3)
    for target in (b, b.mirrored):
        transform = _estimate_transform(a, target)
        if transform is not None:
            yield target, transform


def _estimate_transform(a: ScaledPicture, b: ScaledPicture) -> np.ndarray | None:
    """Return the similarity transform, of shape (2, 3), that maps `a` onto `b`, or None if too few keypoints agree."""
    positions_a, descriptors_a = a.keypoints
    positions_b, descriptors_b = b.keypoints
    if min(len(positions_a), len(positions_b)) < _MIN_KEYPOINT_MATCHES:
        return None
    matches = {}  # from a keypoint of b to one of a, so that none is used twice
    for best, second in cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(descriptors_a, descriptors_b, 2):
        if best.distance < _MAX_DISTANCE_RATIO * second.distance:
            matches[best.trainIdx] = best.queryIdx
    if len(matches) < _MIN_KEYPOINT_MATCHES:
        return None
    matched_a = positions_a[list(matches.values())]
    matched_b = positions_b[list(matches)]
    transform, inliers = cv2.estimateAffinePartial2D(matched_a, matched_b, maxIters=200)
    if inliers.sum() < _MIN_KEYPOINT_MATCHES:
        return None
    return transform


def _detail_correlation(a: ScaledPicture, b: ScaledPicture, transform: np.ndarray) -> float:
    """Warp `a` onto `b`, correlate their fine details in each region, and return the lower quartile."""
    size = b.grey.shape[::-1]
    scale = float(np.hypot(*transform[0, :2]))
    overlap = cv2.warpAffine(np.ones_like(a.grey), transform, size)
    if overlap.sum() < _MIN_OVERLAP * max(b.grey.size, scale**2 * a.grey.size):
        return 0
    warped = cv2.warpAffine(a.grey, transform, size, borderMode=cv2.BORDER_REPLICATE)
    warped = np.where(overlap, warped, b.grey)
    interior = cv2.erode(overlap, np.ones((9, 9), np.uint8))
    details_a = interior * _fine_details(warped)
    details_b = interior * _fine_details(b.grey)

    energy_a = _region_means(details_a**2)
    energy_b = _region_means(details_b**2)
    has_detail = np.maximum(energy_a, energy_b) > _MIN_DETAIL_ENERGY
    if not has_detail.any():
        return 0
    correlations = _region_means(details_a * details_b) / np.sqrt(energy_a * energy_b + 1e-3)
    return float(np.quantile(correlations[has_detail], 0.25))


def _have_same_colours(a: ScaledPicture, b: ScaledPicture, transform: np.ndarray) -> bool:
    """Return whether the foregrounds and the backgrounds match in colour, allowing for a change of exposure."""
    size = b.grey.shape[::-1]
    overlap = cv2.warpAffine(np.ones_like(a.grey), transform, size) > 0
    # Every seventh pixel is enough for a median.
    pixels_a = cv2.warpAffine(a.rgb, transform, size)[overlap][::7]
    pixels_b = b.rgb[overlap][::7]
    background_colour = np.median(pixels_a, axis=0)
    is_foreground = np.abs(pixels_a - background_colour).max(axis=1) > _MIN_FOREGROUND_CONTRAST

    with_a_brightened = (_EXPOSURE_GAINS * pixels_a).clip(max=255) - pixels_b
    with_b_brightened = (_EXPOSURE_GAINS * pixels_b).clip(max=255) - pixels_a
    differences = np.concatenate([with_a_brightened, with_b_brightened])  # (exposures, pixels, 3)
    medians = []
    for mask in (is_foreground, ~is_foreground):
        if mask.any():
            medians.append(np.median(differences[:, mask], axis=1))
    worst_by_exposure = np.abs(np.hstack(medians)).max(axis=1)
    return bool(worst_by_exposure.min() <= _MAX_COLOUR_DIFFERENCE)


def _fine_details(grey: np.ndarray) -> np.ndarray:
    """Return the picture's difference of Gaussians, which ignores both noise and brightness."""
    shades = grey.astype(np.float32)
    return cv2.GaussianBlur(shades, (0, 0), 1.2) - cv2.GaussianBlur(shades, (0, 0), 4)


def _region_means(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values, (_REGIONS_PER_SIDE, _REGIONS_PER_SIDE), interpolation=cv2.INTER_AREA)
