"""Run one of the paper's experiments on keywords that have labelled pictures."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from visdis.cli import flags
from visdis.environment import typed_path
from visdis.errors import VisdisError

if TYPE_CHECKING:
    import pandas as pd

# These repeat the names in visdis.evaluation.experiments, so that --help does not import pandas.
EXPERIMENTS = ("methods", "pooling", "backbone", "pictures", "sources", "cleaning")
SWEEPS = ("alpha-beta", "top-n", "probes", "gamma", "rate")
MEAN = "(mean)"


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("experiment", choices=(*EXPERIMENTS, *SWEEPS), help="the experiment or parameter sweep to run")
    parser.add_argument(
        "keywords", metavar="KEYWORD", nargs="*", help="the keywords (default: each folder in --labels)"
    )
    parser.add_argument(
        "--labelled-senses", action="store_true", help="take the labels' names as the senses, as in the paper"
    )
    parser.add_argument(
        "--against",
        metavar="SOURCE",
        action="append",
        default=[],
        help="another source for the sources experiment; repeatable",
    )
    parser.add_argument(
        "--backbones", metavar='"A,B"', default="", help="the other backbones for the backbone experiment"
    )
    parser.add_argument("--out", metavar="FILE", type=typed_path, help="write the table as CSV")
    flags.declare_json(parser)
    flags.declare_request(parser)


def execute(args: Namespace) -> int:
    import pandas as pd

    from visdis.cli.console import show_json
    from visdis.evaluation.experiments import mean_over

    keywords = _keywords(args)
    if args.senses and len(keywords) > 1:
        raise VisdisError("--senses names the senses of one keyword. Compare the keywords one at a time.")
    if args.out and (args.out.is_dir() or not args.out.parent.is_dir()):
        raise VisdisError(f"{args.out} cannot be written. Name a file in a folder that exists.")
    tables = _measure(args, keywords)
    if not tables:
        return 1
    complete = len(tables) == len(keywords)
    if len(tables) > 1:
        tables[MEAN] = mean_over(list(tables.values()))
    table = pd.concat(tables, names=["keyword"]).reset_index("keyword").round(4)
    if args.json:
        show_json({"experiment": args.experiment, "rows": json.loads(table.to_json(orient="records"))})
    else:
        _show(tables)
    if args.out:
        _write(table, args.out)
    return 0 if complete else 1


def _keywords(args: Namespace) -> list[str]:
    """Return the keywords that were named, or else one for each folder in --labels."""
    from visdis.sources.files.labels import keyword_folders

    keywords = args.keywords
    if not keywords and args.labels:
        keywords = keyword_folders(typed_path(args.labels))
    if not keywords:
        raise VisdisError("Name a keyword, or give --labels a folder that holds a folder for each keyword.")
    return list(dict.fromkeys(keywords))


def _measure(args: Namespace, keywords: list[str]) -> dict[str, "pd.DataFrame"]:
    """Return the experiment's table for each keyword. A keyword that fails is reported and left out."""
    from visdis.cli.console import progress_bar, say
    from visdis.evaluation.experiments import BACKBONES, run_experiment
    from visdis.evaluation.setup import with_labelled_senses

    backbones = [name.strip() for name in args.backbones.split(",") if name.strip()] or BACKBONES
    tables = {}
    with progress_bar() as progress:
        pipeline = flags.pipeline_from(args, progress)
        for keyword in keywords:
            request = flags.request_from(args, pipeline, keyword)
            try:
                if args.labelled_senses:
                    request = with_labelled_senses(pipeline, request)
                table = run_experiment(pipeline, request, args.experiment, against=args.against, backbones=backbones)
                tables[keyword] = table
            except VisdisError as error:
                say(f"visdis: {keyword}: {error}")
    return tables


def _show(tables: dict[str, "pd.DataFrame"]) -> None:
    from visdis.cli.console import show, show_table

    for keyword, table in tables.items():
        rows = []
        for row, was_run in zip(table.itertuples(), table.aca.notna(), strict=True):
            figures = ["", "", ""]
            if was_run:
                figures = [f"{row.aca:.3f}", f"{row.low:.2f} to {row.high:.2f}", row.senses]
            rows.append((row.variant, row.series, *figures, row.note))
        show(keyword)
        show_table(("Variant", "Series", "ACA", "95% interval", "Senses", "Note"), rows)


def _write(table: "pd.DataFrame", path: Path) -> None:
    # A spreadsheet would run text that starts like a formula.
    escaped = table.replace(r"^(\s*[=+\-@])", r"'\1", regex=True)
    try:
        escaped.to_csv(path, index=False, encoding="utf-8-sig")
    except OSError as error:
        raise VisdisError(f"{path} cannot be written ({error.strerror}). Name another file.") from error
