"""The models that embed pictures and phrases. `base` defines their interfaces."""

from collections.abc import Callable
from dataclasses import dataclass, field

from visdis.encoders.backbones import MODEL_FILES
from visdis.encoders.base import PictureEncoder, TextEncoder
from visdis.encoders.hardware import has_torch
from visdis.encoders.hub import prefetch
from visdis.encoders.pictures import BackboneEncoder, backbone_encoder
from visdis.encoders.siglip import SiglipText


@dataclass(frozen=True)
class Encoders:
    """The encoders that a pipeline uses."""

    pictures: Callable[[str], PictureEncoder] = backbone_encoder  # takes a backbone's name
    text: TextEncoder = field(default_factory=SiglipText)

    def prefetch(self, backbone: str, *, meaning: bool) -> None:
        """Start to download the models that a run will need, so that they arrive while it searches."""
        if not has_torch():
            return
        encoder = self.pictures(backbone)
        if isinstance(encoder, BackboneEncoder) and encoder.backbone.repository:
            prefetch(encoder.backbone.repository, *MODEL_FILES)
        if meaning and isinstance(self.text, SiglipText):
            self.text.prefetch()
