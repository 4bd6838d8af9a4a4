"""Write a keyword's data set, classifier and report into a folder."""

from argparse import ArgumentParser, Namespace
from itertools import chain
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
    parser.add_argument("keyword", help="the word whose senses to export")
    declare_dataset(parser, required=True)
    parser.add_argument("--again", action="store_true", help="search again, and keep the old search as a snapshot")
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
    """Add the detector's boxes to each picture of the JSON report."""
    from visdis.types import boxes_json

    wanted = [(member.picture.id, sense.name) for sense in result.senses for member in sense.members]
    found = pipeline.detector(result.request.source).known(wanted)
    images = chain.from_iterable(sense["images"] for sense in report["senses"])
    for picture_and_sense, image in zip(wanted, images, strict=True):
        image |= boxes_json(found.get(picture_and_sense, ()))


def declare_dataset(parser: ArgumentParser, *, required: bool) -> None:
    """Declare the flags that `options_from` reads."""
    group = parser.add_argument_group("data set")
    group.add_argument(
        "--out", metavar="DIR", type=typed_path, required=required, help="a new or empty folder to write"
    )
    group.add_argument("--overwrite", action="store_true", help="replace an earlier export in that folder")
    group.add_argument(
        "--format", choices=FORMATS, default="folders", help="the format of the data set (default: folders)"
    )
    group.add_argument(
        "--only", metavar="SENSE", action="append", default=[], help="export only this sense; repeatable"
    )
    group.add_argument("--crop", action="store_true", help="crop each picture to its box")
    group.add_argument(
        "--min-confidence",
        metavar="C",
        type=float,
        help="keep only boxes of at least this confidence, and their pictures (default for YOLO and COCO: 0.1)",
    )
    group.add_argument("--originals", action="store_true", help="download web pictures at full size")
    group.add_argument(
        "--test-share",
        metavar="SHARE",
        type=float,
        default=0.0,
        help="the share of each sense to split off as a test set (default: none, or 0.2 for YOLO)",
    )


def options_from(args: Namespace) -> "DatasetOptions":
    """Return the data set's options. An unusable --out is refused here, before the long run starts."""
    from visdis.export.options import DatasetOptions
    from visdis.export.staging import check_destination

    if args.out:
        check_destination(args.out, overwrite=args.overwrite)
    return DatasetOptions(
        crop=args.crop,
        originals=args.originals,
        test_share=args.test_share,
        format=args.format,
        only=tuple(args.only),
        boxes=args.boxes or "auto",
        min_confidence=args.min_confidence,
    )


def announce(written: "Written", args: Namespace) -> None:
    """Print what was exported, with its warnings and licences."""
    from visdis.cli.console import say, show

    for warning in written.warnings:
        say(warning)
    senses = "1 sense" if written.senses == 1 else f"{written.senses} senses"
    split = f", {written.tests} of them for testing" if written.tests else ""
    print_line = say if args.json else show  # with --json, standard output holds nothing else
    print_line(f"Exported {senses} to {args.out}: {written.pictures} pictures{split}.")
    print_line(written.licence_summary)
