"""Pictures and phrases to vectors, behind the two protocols of `base`."""

from collections.abc import Callable
from dataclasses import dataclass, field

from visdis.encoders.base import PictureEncoder, TextEncoder
from visdis.encoders.hardware import has_torch
from visdis.encoders.hub import prefetch
from visdis.encoders.pictures import BackboneEncoder, backbone_encoder
from visdis.encoders.siglip import SiglipText


@dataclass(frozen=True)
class Encoders:
    """Those that a pipeline is given."""

    pictures: Callable[[str], PictureEncoder] = backbone_encoder  # by the `backbone` parameter
    text: TextEncoder = field(default_factory=SiglipText)

    def prefetch(self, backbone: str, *, meaning: bool) -> None:
        """Starts to download the models that a run will need, so that they arrive while it searches."""
        if not has_torch():
            return
        if isinstance(encoder := self.pictures(backbone), BackboneEncoder) and encoder.backbone.repository:
            prefetch(encoder.backbone.repository, "config.json", "model.safetensors")
        if meaning and isinstance(self.text, SiglipText):
            self.text.prefetch()
