"""Sort pictures with an exported classifier. It needs no cache."""

from argparse import ArgumentParser, Namespace

from visdis.cli import flags
from visdis.environment import typed_path
from visdis.errors import VisdisError
from visdis.params import TUNABLES


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", type=typed_path, help="an export, or its classifier folder")
    parser.add_argument("pictures", metavar="PICTURES", nargs="+", help="files and folders to sort")
    parser.add_argument("--backbone", metavar="NAME", help="the new location of the backbone's weights, if they moved")
    parser.add_argument(
        "--boxes", choices=TUNABLES["boxes"].choices, help="how to find the boxes (default: as in the exported run)"
    )
    parser.add_argument(
        "--threshold",
        metavar="P",
        type=float,
        help="the minimum probability at which a picture gets a sense (default: the run's strictness)",
    )
    flags.declare_machine(parser)
    flags.declare_json(parser)


def execute(args: Namespace) -> int:
    from visdis.cli.console import progress_bar, show_json
    from visdis.cli.run import show_predictions
    from visdis.export.boxes import detect_in_files
    from visdis.export.classifier import load_classifier
    from visdis.export.classify import classify_files
    from visdis.pipeline.workspace import local_hits
    from visdis.types import prediction_json

    hits = local_hits(args.pictures)
    if not hits:
        raise VisdisError(f"There is no picture in {', '.join(args.pictures)}.")
    classifier = load_classifier(args.folder, args.backbone).at(args.threshold)
    with progress_bar() as progress:
        predictions, skipped = classify_files(classifier, hits, progress)
        if (args.boxes or classifier.params.boxes) == "detector":
            predictions = detect_in_files(predictions, progress)
    if args.json:
        report = {
            "keyword": classifier.keyword,
            "senses": classifier.senses,
            "classified": [prediction_json(prediction, classifier.senses) for prediction in predictions],
            "skipped": list(map(vars, skipped)),
        }
        show_json(report)
    else:
        show_predictions(predictions, skipped)
    return 0 if predictions else 1
