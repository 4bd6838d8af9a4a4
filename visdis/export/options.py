"""The options of an exported data set."""

from dataclasses import dataclass

from visdis.errors import VisdisError
from visdis.params import FORMATS, Params

DETECTION_FORMATS = ("coco", "yolo")  # whose labels are boxes
DEFAULT_MIN_LABEL_CONFIDENCE = 0.1  # for a box that serves as a label. See docs/benchmarks.md
YOLO_TEST_SHARE = 0.2


@dataclass(frozen=True)
class DatasetOptions:
    """The user's choices for a data set. Invalid ones raise VisdisError."""

    crop: bool = False  # to the most confident box
    originals: bool = False  # download web pictures at full size
    test_share: float = 0.0  # of each sense; 0 makes no split, except for YOLO
    format: str = "folders"
    only: tuple[str, ...] = ()  # the senses to write, by name; none means all
    boxes: str = "auto"  # or "detector" or "saliency"
    min_confidence: float | None = None  # see `least_confidence`

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise VisdisError(f"There is no format {self.format!r}. Choose from {', '.join(FORMATS)}.")
        if not 0 <= self.test_share < 1:
            raise VisdisError(f"The test share must be from 0 to under 1, such as 0.2, not {self.test_share:g}.")
        Params(boxes=self.boxes)  # raises if the value is unknown
        if self.min_confidence is not None and not 0 <= self.min_confidence < 1:
            raise VisdisError(f"The least confidence must be from 0 to under 1, not {self.min_confidence:g}.")
        if self.min_confidence and self.boxes == "saliency":
            raise VisdisError("Saliency boxes have no confidence. Choose the detector, or set no least confidence.")

    @property
    def split_share(self) -> float:
        """Return the share of pictures for the test split. YOLO always gets one, as its trainer needs it."""
        if self.format == "yolo" and not self.test_share:
            return YOLO_TEST_SHARE
        return self.test_share

    @property
    def has_box_labels(self) -> bool:
        return self.format in DETECTION_FORMATS

    @property
    def least_confidence(self) -> float:
        """Return the confidence that a box needs, given or by default. A picture with no such box is left out."""
        if self.min_confidence is not None:
            return self.min_confidence
        if self.has_box_labels:
            return DEFAULT_MIN_LABEL_CONFIDENCE
        return 0.0

    @property
    def needs_detector(self) -> bool:
        """Return whether the export fails if the detector cannot run."""
        if self.boxes == "auto":
            return self.has_box_labels or bool(self.min_confidence)
        return self.boxes == "detector"

    @property
    def wants_detector(self) -> bool:
        """Return whether the detector is tried. Crops use it if it runs, and otherwise fall back on saliency."""
        return self.needs_detector or (self.boxes == "auto" and self.crop)
