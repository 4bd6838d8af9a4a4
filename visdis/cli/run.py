"""Find a keyword's visual senses, clean their pictures and sort its results."""

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from visdis.cli import flags
from visdis.cli.subjects import list_subjects

if TYPE_CHECKING:
    from visdis.types import Prediction, Result, Skipped

_MAX_SKIPPED_LISTED = 10


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("keyword", nargs="?", help="the word whose senses to find. Without it, a folder's subjects")
    parser.add_argument(
        "--classify",
        metavar="PATH",
        action="append",
        default=[],
        help="a picture or a folder to sort into the senses; repeatable",
    )
    parser.add_argument("--again", action="store_true", help="search again, and keep the old search as a snapshot")
    parser.add_argument(
        "--explain",
        action="store_true",
        help="show each candidate query's score θ and outcome, and the matrices ρ and D",
    )
    flags.declare_json(parser)
    flags.declare_definitions(parser)
    flags.declare_request(parser)


def execute(args: Namespace) -> None:
    from visdis.cli.console import progress_bar, say, show, show_json
    from visdis.evaluation.accuracy import aca
    from visdis.pipeline.workspace import local_hits
    from visdis.types import prediction_json

    if args.keyword is None:
        list_subjects(args)
        return
    hits = local_hits(args.classify)
    with progress_bar() as progress:
        pipeline = flags.pipeline_from(args, progress)
        result = flags.result_from(args, pipeline)
        classified, unread = pipeline.classify(result, hits) if hits else ([], ())
    accuracy = aca(result)
    skipped = (*result.skipped, *unread)
    for warning in result.warnings:
        say(warning)
    if args.json:
        report = result.as_json()
        report["classified"] = [prediction_json(prediction, result.names) for prediction in classified]
        report["skipped"] = list(map(vars, skipped))
        report["accuracy"] = accuracy.as_json() if accuracy else None
        show_json(report)
        return
    _show_senses(result)
    if args.explain:
        _show_working(result)
    if accuracy:
        low, high = accuracy.interval
        show(
            f"Average classification accuracy (ACA) {accuracy.value:.3f} (95% interval {low:.2f} to {high:.2f}) "
            f"with {accuracy.senses} senses, on {len(accuracy.answers)} labelled pictures. "
            f"Each is scored by its nearest sense. {accuracy.rejected:.0%} of them are called none of these."
        )
    show_predictions(classified, skipped)


def _show_senses(result: "Result") -> None:
    from visdis.cli.console import show, show_table

    show("\n".join([result.selection.explanation, *result.steering, *result.doubts]))
    if result.senses:
        rows = []
        for sense in result.senses:
            kept = f"{len(sense.kept)} of {len(sense.members)}"
            rows.append((sense.name, f"{result.share(sense.name):.0%}", kept, ", ".join(sense.aliases)))
        rows.append(("none of these", f"{result.share(None):.0%}", "", ""))
        show_table(("Sense", f"Share of {len(result.results)} results", "Pictures kept", "Aliases"), rows)
    absent = result.selection.absent
    if absent:
        show(f"Not in these results: {', '.join(absent)}. To search for one anyway: --add {shlex.quote(absent[0])}")


def _show_working(result: "Result") -> None:
    """Print every candidate query, and then the matrices ρ and D, whose rows are the numbered candidates."""
    from visdis.cli.console import show, show_table

    working, params = result.working(), result.request.params
    rows = []
    for number, query in enumerate(working["queries"], start=1):
        label = str(number) if query["compared"] else ""
        rows.append((label, query["query"], query["source"], str(query["theta"]), query["status"], query["reason"]))
    show_table(("#", "Candidate", "From", "θ", "Outcome", "Reason"), rows)
    numbers = [str(number) for number in range(1, len(working["rho"]) + 1)]
    if len(numbers) < 2:
        return
    titles = {
        "rho": f"ρ, how surely two queries differ. Under α = {params.alpha:g} they are synonyms.",
        "distinctness": f"D = 1 - exp(-β (ρ - α)), with β = {params.beta:g}. It penalises keeping two synonyms.",
    }
    for name, title in titles.items():
        show(title)
        matrix = [(number, *map(_format_cell, row)) for number, row in zip(numbers, working[name], strict=True)]
        show_table(("#", *numbers), matrix)


def _format_cell(value: float) -> str:
    """Keep a cell narrow, although D falls exponentially."""
    if value > -10:
        return f"{value:.2f}"
    return f"{value:.0e}"


def show_predictions(predictions: Sequence["Prediction"], skipped: Sequence["Skipped"]) -> None:
    from visdis.cli.console import say, show_table

    rows = []
    for prediction in predictions:
        sense = prediction.sense or "none of these"
        rows.append((prediction.picture.hit.file, sense, prediction.nearest or "", f"{prediction.score:.2f}"))
    if rows:
        show_table(("File", "Sense", "Nearest", "Score"), rows)
    for each in skipped[:_MAX_SKIPPED_LISTED]:
        say(f"Skipped {each.file}: {each.reason}")
    if len(skipped) > _MAX_SKIPPED_LISTED:
        say(f"Skipped {len(skipped) - _MAX_SKIPPED_LISTED} more; --json lists them all.")
