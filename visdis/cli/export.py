"""Write a keyword's data set, classifier and report into a folder."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from visdis.cli import flags
from visdis.environment import typed_path
from visdis.params import FORMATS

if TYPE_CHECKING:
    from visdis.export.dataset import Written
    from visdis.export.options import DatasetOptions
    from visdis.pipeline import Pipeline
    from visdis.types import Result


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("keyword")
    declare_dataset(parser, required=True)
    parser.add_argument("--again", action="store_true", help="search anew, keeping the old search as a snapshot")
    flags.declare_json(parser)
    flags.declare_definitions(parser)
    flags.declare_request(parser)


def execute(args: Namespace) -> None:
    from visdis.cli.console import progress_bar, say, show_json
    from visdis.errors import VisdisError
    from visdis.export import write_export

    options = options_from(args)
    with progress_bar() as progress:
        pipeline = flags.pipeline_from(args, progress)
        result = flags.result_from(args, pipeline)
        for warning in result.warnings:
            say(warning)
        if not result.senses:
            raise VisdisError(f"There is nothing to export. {result.selection.explanation}")
        written = write_export(pipeline, result, args.out, options, overwrite=args.overwrite)
    announce(written, args)
    if args.json:
        report = result.as_json()
        if options.wants_detector:
            _add_boxes(report, pipeline, result)
        show_json(report | {"export": {"out": str(args.out), **vars(written)}})


def _add_boxes(report: dict[str, Any], pipeline: "Pipeline", result: "Result") -> None:
    from visdis.types import boxes_json

    wanted = [(member.picture.id, sense.name) for sense in result.senses for member in sense.members]
    found = pipeline.detector(result.request.source).known(wanted)
    for each, image in zip(wanted, (image for sense in report["senses"] for image in sense["images"]), strict=True):
        image |= boxes_json(found.get(each, ()))


def declare_dataset(parser: ArgumentParser, *, required: bool) -> None:
    group = parser.add_argument_group("data set")
    group.add_argument(
        "--out", metavar="DIR", type=typed_path, required=required, help="a new or empty folder to write"
    )
    group.add_argument("--overwrite", action="store_true", help="replace an earlier export in that folder")
    group.add_argument("--format", choices=FORMATS, default="folders", help="what a trainer is to read")
    group.add_argument("--only", metavar="SENSE", action="append", default=[], help="write only the senses named so")
    group.add_argument("--crop", action="store_true", help="crop each picture to its box")
    group.add_argument(
        "--min-confidence",
        metavar="C",
        type=float,
        help="keep only boxes this sure, and their pictures (0.1 for YOLO and COCO)",
    )
    group.add_argument("--originals", action="store_true", help="download web pictures at full size")
    group.add_argument(
        "--test-share",
        metavar="SHARE",
        type=float,
        default=0.0,
        help="split off a test set, such as 0.2, which YOLO gets by default",
    )


def options_from(args: Namespace) -> "DatasetOptions":
    """Also refuses a folder that is taken, before the long run rather than after it."""
    from visdis.export.options import DatasetOptions
    from visdis.export.staging import check_destination

    if args.out:
        check_destination(args.out, overwrite=args.overwrite)
    chosen = args.crop, args.originals, args.test_share, args.format, tuple(args.only)
    return DatasetOptions(*chosen, args.boxes or "auto", args.min_confidence)


def announce(written: "Written", args: Namespace) -> None:
    from visdis.cli.console import say, show

    for warning in written.warnings:
        say(warning)
    senses = "1 sense" if written.senses == 1 else f"{written.senses} senses"
    split = f", {written.tests} of them for testing" if written.tests else ""
    (say if args.json else show)(f"Exported {senses} to {args.out}: {written.pictures} pictures{split}.")
    (say if args.json else show)(written.licence_summary)
