"""What the pipeline asks of an encoder."""

from collections.abc import Sequence
from typing import Protocol

from PIL import Image

from visdis.model.arrays import Floats
from visdis.model.features import Features


class PictureEncoder(Protocol):
    """Turns pictures into features."""

    @property
    def key(self) -> str:
        """Features are stored under it, so it changes exactly when they do."""

    @property
    def batch_size(self) -> int:
        """Asked only when there is something to encode."""

    @property
    def warning(self) -> str:
        """To show beside the results, or empty."""

    def encode(self, images: Sequence[Image.Image]) -> Features:
        """The features of one batch of RGB pictures."""


class TextEncoder(Protocol):
    """Turns phrases into vectors that can be compared with the pictures of one picture encoder."""

    key: str
    pictures: str  # the name of that picture encoder

    def encode(self, phrases: Sequence[str]) -> Floats:
        """Shape (phrases, d). Times a picture's vector: the log odds that it shows the phrase, plus a constant."""
