"""What the user asks of a data set."""

from dataclasses import dataclass

from visdis.errors import VisdisError
from visdis.params import FORMATS, Params

DETECTION_FORMATS = ("coco", "yolo")  # whose labels are boxes
SURE = 0.1  # the detector's confidence from which a box serves as a label. See docs/benchmarks.md
YOLO_TEST_SHARE = 0.2


@dataclass(frozen=True)
class DatasetOptions:
    crop: bool = False  # to the surest box
    originals: bool = False  # download web pictures at full size
    test_share: float = 0.0  # of each sense; 0 makes no split, except for YOLO
    format: str = "folders"
    only: tuple[str, ...] = ()  # the senses to write, by name; none means all
    boxes: str = "auto"
    min_confidence: float | None = None  # see `least_confidence`

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise VisdisError(f"There is no format {self.format!r}. Choose from {', '.join(FORMATS)}.")
        if not 0 <= self.test_share < 1:
            raise VisdisError(f"The test share must be from 0 to under 1, such as 0.2, not {self.test_share:g}.")
        Params(boxes=self.boxes)  # which checks it
        if self.min_confidence is not None and not 0 <= self.min_confidence < 1:
            raise VisdisError(f"The least confidence must be from 0 to under 1, not {self.min_confidence:g}.")
        if self.min_confidence and self.boxes == "saliency":
            raise VisdisError("Saliency boxes have no confidence. Choose the detector, or set no least confidence.")

    @property
    def split_share(self) -> float:
        """The share for testing. A YOLO trainer cannot do without a validation set."""
        return self.test_share or (YOLO_TEST_SHARE if self.format == "yolo" else 0.0)

    @property
    def has_box_labels(self) -> bool:
        return self.format in DETECTION_FORMATS

    @property
    def least_confidence(self) -> float:
        """The detector's confidence in a box that stays. A picture with no such box is left out."""
        if self.min_confidence is None:
            return SURE if self.has_box_labels else 0.0
        return self.min_confidence

    @property
    def needs_detector(self) -> bool:
        if self.boxes == "auto":
            return self.has_box_labels or bool(self.min_confidence)
        return self.boxes == "detector"

    @property
    def wants_detector(self) -> bool:
        return self.needs_detector or (self.boxes == "auto" and self.crop)
