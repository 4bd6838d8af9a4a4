"""Train: from bags to a classifier, through SGN, DMIL and the user's answers."""

from collections.abc import Sequence

from visdis.corpus.features import FeatureStore
from visdis.corpus.imported import ImportedEncoder
from visdis.encoders import Encoders
from visdis.encoders.pictures import BackboneEncoder
from visdis.pipeline.steps import clean, finetune, localise
from visdis.pipeline.steps.select import select
from visdis.pipeline.steps.teach import taught
from visdis.pipeline.steps.training_set import TrainingSet
from visdis.types import Bag, Classifier, Picture, QueryAnalysis, Request


def train_classifier(
    features: FeatureStore,
    encoders: Encoders,
    request: Request,
    analysis: QueryAnalysis,
    bags: Sequence[Bag],
    tests: Sequence[Picture] = (),
) -> Classifier | None:
    """Train on some bags, and then on the user's answers for all pictures but the `tests`. No bag gives None."""
    if not bags:
        return None
    params = request.params
    selection = select(analysis, request)
    # A ruled-out sense stays as a class without a name, so that the others' pictures score as they did.
    examples = TrainingSet.of(analysis, (*bags, *selection.ruled_out), selection.placed)
    if params.training == "finetune":
        weights, networks = finetune.train_networks(features, examples, params)
    else:
        sgn = localise.train_sgn(features, examples, params)
        weights = {"sgn": sgn, **clean.train_dmil(features, examples, sgn, params)}
        networks = None
    weights |= {"common": analysis.common, "owners": examples.owners}
    weights |= clean.describe_classes(examples, params)
    encoder = encoders.pictures(params.backbone)
    own_encoder = "" if isinstance(encoder, BackboneEncoder | ImportedEncoder) else encoder.key
    classifier = Classifier(request.keyword, examples.names, params, weights, networks, own_encoder)
    if selection.ruled_out:
        classifier = classifier.only([bag.name for bag in bags])
    return taught(features, analysis, classifier, selection, request, tests)
