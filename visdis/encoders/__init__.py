"""Pictures and phrases to vectors, behind the two protocols of `base`."""

from collections.abc import Callable
from dataclasses import dataclass, field

from visdis.encoders.base import PictureEncoder, TextEncoder
from visdis.encoders.pictures import backbone_encoder
from visdis.encoders.siglip import SiglipText


@dataclass(frozen=True)
class Encoders:
    """Those that a pipeline is given."""

    pictures: Callable[[str], PictureEncoder] = backbone_encoder  # by the `backbone` parameter
    text: TextEncoder = field(default_factory=SiglipText)
