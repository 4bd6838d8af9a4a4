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

# Named here too, so that --help need not import pandas.
EXPERIMENTS = ("methods", "pooling", "backbone", "pictures", "sources", "cleaning")
SWEEPS = ("alpha-beta", "top-n", "probes", "gamma", "rate")
MEAN = "(mean)"


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("experiment", choices=(*EXPERIMENTS, *SWEEPS))
    parser.add_argument("keywords", metavar="KEYWORD", nargs="*", help="by default, each folder in --labels")
    parser.add_argument("--labelled-senses", action="store_true", help="search for the labels, as the paper does")
    parser.add_argument("--against", metavar="SOURCE", action="append", default=[], help="a rival, for sources")
    parser.add_argument("--backbones", metavar='"A,B"', default="", help="the rivals, for backbone")
    parser.add_argument("--out", metavar="FILE", type=typed_path, help="write the table as CSV")
    flags.declare_json(parser)
    flags.declare_request(parser)


def execute(args: Namespace) -> int:
    import pandas as pd

    from visdis.cli.console import show_json
    from visdis.evaluation.experiments import mean_over
    from visdis.sources.files.labels import keyword_folders

    keywords = list(dict.fromkeys(args.keywords or (keyword_folders(typed_path(args.labels)) if args.labels else ())))
    if not keywords:
        raise VisdisError("Name a keyword, or give --labels a folder that holds a folder for each keyword.")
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


def _measure(args: Namespace, keywords: list[str]) -> dict[str, "pd.DataFrame"]:
    """A keyword that cannot be run is reported, and does not cost the others their tables."""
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
                request = with_labelled_senses(pipeline, request) if args.labelled_senses else request
                table = run_experiment(pipeline, request, args.experiment, against=args.against, backbones=backbones)
                tables[keyword] = table
            except VisdisError as error:
                say(f"visdis: {keyword}: {error}")
    return tables


def _show(tables: dict[str, "pd.DataFrame"]) -> None:
    from visdis.cli.console import show, show_table

    for keyword, table in tables.items():
        rows = []
        for row, ran in zip(table.itertuples(), table.aca.notna(), strict=True):
            figures = (f"{row.aca:.3f}", f"{row.low:.2f} to {row.high:.2f}", row.senses) if ran else ("", "", "")
            rows.append((row.variant, row.series, *figures, row.note))
        show(keyword)
        show_table(("Variant", "Series", "ACA", "95% interval", "Senses", "Note"), rows)


def _write(table: "pd.DataFrame", path: Path) -> None:
    # A spreadsheet would run text that starts like a formula.
    inert = table.replace(r"^(\s*[=+\-@])", r"'\1", regex=True)
    try:
        inert.to_csv(path, index=False, encoding="utf-8-sig")
    except OSError as error:
        raise VisdisError(f"{path} cannot be written ({error.strerror}). Name another file.") from error
