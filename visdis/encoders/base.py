"""The interfaces that an encoder of pictures or of text must implement."""

from collections.abc import Sequence
from typing import Protocol

from PIL import Image

from visdis.model.arrays import Floats
from visdis.model.features import Features


class PictureEncoder(Protocol):
    """An encoder that embeds pictures."""

    @property
    def key(self) -> str:
        """Return the key under which features are stored. It must change exactly when the features do."""

    @property
    def batch_size(self) -> int:
        """Return the number of pictures to encode at once. This may load the model's libraries."""

    @property
    def warning(self) -> str:
        """Return a warning to show beside the results, or an empty string."""

    def encode(self, images: Sequence[Image.Image]) -> Features:
        """Return the features of one batch of RGB pictures."""


class TextEncoder(Protocol):
    """An encoder that embeds phrases in the same space as one picture encoder."""

    key: str  # under which the embeddings are stored
    pictures: str  # the name of that picture encoder

    def encode(self, phrases: Sequence[str]) -> Floats:
        """Return the embeddings, of shape (phrases, d).

        A row's dot product with a picture's embedding is the log odds that the picture shows the phrase, plus a
        constant.
        """
