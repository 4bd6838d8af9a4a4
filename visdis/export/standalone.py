"""Adds what a saved classifier needs to be used and judged by itself: predict.py, and a model card."""

import re
import shutil
from pathlib import Path, PurePath

from visdis.encoders.backbones import find_backbone
from visdis.encoders.siglip import SiglipText
from visdis.environment import VERSION
from visdis.evaluation.accuracy import aca
from visdis.export.pages import render
from visdis.types import Classifier, Result

_HERE = Path(__file__).parent
_ARCHITECTURES_IN_TRANSFORMERS = ("dinov2", "siglip")


def add_script_and_card(classifier: Classifier, result: Result, licences: dict[str, int], folder: Path) -> None:
    """Write predict.py and README.md. `licences` counts the exported pictures under each licence."""
    script = "predict.py" if runs_without_visdis(classifier) else "predict_with_visdis.py"
    shutil.copyfile(_HERE / script, folder / "predict.py")
    (folder / "README.md").write_text(_model_card(classifier, result, licences), encoding="utf-8")


def runs_without_visdis(classifier: Classifier) -> bool:
    """Return whether transformers alone can fetch and run all the classifier's networks."""
    if classifier.networks or classifier.own_encoder:
        return False
    backbone = find_backbone(classifier.params.backbone)
    return backbone.repository is not None and backbone.architecture in _ARCHITECTURES_IN_TRANSFORMERS


def _model_card(classifier: Classifier, result: Result, licences: dict[str, int]) -> str:
    backbone = find_backbone(classifier.params.backbone)
    # A local backbone's revision holds its path, which is private.
    models = [classifier.own_encoder or backbone.repository or backbone.architecture]
    if classifier.uses_siglip:
        models.append(SiglipText.revision.partition("@")[0])
    source = PurePath(result.analysis.snapshot.source).name
    return render(
        "model-card.md",
        plain=_plain,
        keyword=classifier.keyword,
        senses=[sense for sense in result.senses if sense.name in classifier.senses],
        run_senses=len(result.senses),
        threshold=classifier.params.strictness,
        runs_without_visdis=runs_without_visdis(classifier),
        accuracy=aca(result),
        is_model_labelled=source == "sample" and not result.request.labels,
        is_complete=result.complete,
        source=source,
        licences=licences,
        models=dict.fromkeys(models),
        uses_nouns=classifier.uses_siglip,
        version=VERSION,
    )


def _plain(text: str) -> str:
    """Return text from the user or the web as one line that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>|&#~$@:!])", r"\\\1", " ".join(text.split()))
