"""Run a list of keywords, and gather their senses into one data set.

A keyword that fails does not stop the others. After an interruption, the same command resumes from what is stored.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

from visdis.cli import flags
from visdis.cli.export import announce, declare_dataset, options_from
from visdis.environment import typed_path
from visdis.errors import VisdisError, needs_extra

if TYPE_CHECKING:
    from visdis.batch.outcome import Outcome, Row
    from visdis.batch.spool import Spool
    from visdis.export.options import DatasetOptions
    from visdis.pipeline import Pipeline
    from visdis.types import Request

MAX_WORKERS = 256
_PREVIEW_SIDE = 96  # pixels, of the report's pictures
_AUDIT_HINT = "To clean a folder for each class, run `visdis audit FOLDER`."


def declare(parser: ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    parser.add_argument(
        "file", metavar="FILE", type=typed_path, help="one keyword a line, or a table with a keyword column"
    )
    cluster = parser.add_mutually_exclusive_group()
    cluster.add_argument("--workers", metavar="N", type=int, help="run on N Dask workers on this machine")
    cluster.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")
    parser.add_argument("--dashboard", action="store_true", help="with --workers, serve Dask's dashboard on loopback")
    declare_dataset(parser, required=False)
    flags.declare_json(parser)
    flags.declare_request(parser)


def execute(args: Namespace) -> int:
    """Run the batch, and return the exit code: 1 if any keyword failed."""
    from visdis.batch.spool import Spool
    from visdis.cli.console import progress_bar

    options = options_from(args)
    with TemporaryFile() as file:
        spool = Spool(file)
        with progress_bar() as progress:
            pipeline = flags.pipeline_from(args, progress)
            rows = _run_all(args, pipeline, spool)
        _summarise(rows, as_json=args.json)  # between the progress bars, which take over standard output
        if args.out:
            _export(args, pipeline, rows, spool, options)
    return int(any(row.error for row in rows))


def _run_all(args: Namespace, pipeline: "Pipeline", spool: "Spool") -> list["Row"]:
    """Run every keyword, add its entries to `spool`, and return the rows in the order of the user's list."""
    from visdis.cli.console import say

    keywords = _read_keywords(args)
    source_name = _check_source(args, pipeline, keywords)
    indices = {keyword: index for index, keyword in enumerate(keywords)}
    rows = []
    for outcome in _outcomes(args, pipeline, source_name, keywords):
        rows.append(outcome.row)
        say(f"{len(rows)} of {len(keywords)}: {outcome.row.keyword}")
        for warning in outcome.warnings:
            say(warning)
        spool.add(indices[outcome.row.keyword], outcome.entries)
    return sorted(rows, key=lambda row: indices[row.keyword])


def _read_keywords(args: Namespace) -> list[str]:
    """Check the command's own flags, and return the file's keywords without repeats."""
    from visdis.cli.console import say
    from visdis.sources.files.keywords import read_keywords

    if args.senses or args.query:
        raise VisdisError("--senses and --query belong to one keyword. Use them with `visdis run` or `visdis export`.")
    if args.workers is not None and not 1 <= args.workers <= MAX_WORKERS:
        raise VisdisError(f"--workers must be from 1 to {MAX_WORKERS}.")
    if args.file.is_dir():
        raise VisdisError(f"{args.file} is a folder, and not a list of keywords. {_AUDIT_HINT}")
    lines, left_out = read_keywords(args.file)
    for line in left_out:
        say(f"The line “{line}” is not taken for a keyword.")
    keywords = [_normalise(line) for line in lines]
    return list(dict.fromkeys(keywords))


def _normalise(line: str) -> str:
    """Return a keyword as a request spells it. An invalid one is returned as it is, and fails when its turn comes."""
    from visdis.types import Request

    try:
        return Request(line).keyword
    except VisdisError:
        return line


def _check_source(args: Namespace, pipeline: "Pipeline", keywords: Sequence[str]) -> str:
    """Return the source's name. A wrong source or flag fails here, once, and not for each keyword."""
    from visdis.cli.console import say
    from visdis.pipeline.workspace import most_calls

    source = pipeline.source(args.source)
    if source.holds_classes(keywords):
        raise VisdisError(
            f"{args.source} has a folder for each of these keywords, and would make each the others' senses. "
            f"{_AUDIT_HINT} If the folders are searches after all, add --layout queries."
        )
    trial_keyword = source.default_keyword() or "keyword"
    trial_request = flags.request_from(args, pipeline, trial_keyword)  # which also prints the cost of one keyword
    if most_calls(source, trial_request):
        say(f"That is for each of the {len(keywords)} keywords.")
    return trial_request.source


def _outcomes(args: Namespace, pipeline: "Pipeline", source_name: str, keywords: Sequence[str]) -> Iterator["Outcome"]:
    """Yield each keyword's outcome. Those for which no request can be made come last."""
    from visdis.batch.outcome import failure, run_keyword

    invalid: list[Outcome] = []

    def valid_requests() -> Iterator["Request"]:
        for keyword in keywords:
            try:
                request = flags.request_from(args, pipeline, keyword, source_name, quietly=True)
            except VisdisError as error:
                invalid.append(failure(keyword, error))
            else:
                yield request

    if args.workers or args.scheduler:
        yield from _run_on_cluster(args, pipeline, valid_requests())
    else:
        for request in valid_requests():
            yield run_keyword(pipeline, request, exporting=bool(args.out))
    yield from invalid


def _run_on_cluster(args: Namespace, pipeline: "Pipeline", requests: Iterable["Request"]) -> Iterator["Outcome"]:
    from visdis.cli.console import say

    try:
        from visdis.batch.cluster import connect, run_on_cluster
    except ImportError as error:
        raise VisdisError(f"A cluster {needs_extra('cluster')}.") from error
    with connect(args.workers, args.scheduler, dashboard=args.dashboard) as client:
        if args.dashboard:
            say(f"The dashboard is at {client.dashboard_link}")
        yield from run_on_cluster(client, pipeline, requests, say, exporting=bool(args.out))


def _export(
    args: Namespace, pipeline: "Pipeline", rows: Sequence["Row"], spool: "Spool", options: "DatasetOptions"
) -> None:
    """Write one data set of all keywords, and the report."""
    from visdis.batch.outcome import doubtful_first
    from visdis.cli.console import progress_bar
    from visdis.export.dataset import fill_dataset
    from visdis.export.pages import inline_stored, render
    from visdis.export.staging import staged

    def inline(picture_id: str) -> str:
        return inline_stored(pipeline.store, picture_id, _PREVIEW_SIDE)

    with progress_bar() as progress, staged(args.out, overwrite=args.overwrite) as folder:
        written = fill_dataset(replace(pipeline, progress=progress), spool, folder, options)
        page = render("batch.html", rows=doubtful_first(rows), inline=inline)
        (folder / "report.html").write_text(page, encoding="utf-8")
    announce(written, args)


def _summarise(rows: Sequence["Row"], *, as_json: bool) -> None:
    from visdis.cli.console import show_json, show_table

    if as_json:
        show_json({"keywords": [row.as_json() for row in rows]})
    else:
        show_table(("Keyword", "Senses", "Pictures kept", "ACA"), [_table_cells(row) for row in rows])


def _table_cells(row: "Row") -> tuple[str, str, int | str, str]:
    if row.error:
        return row.keyword, f"failed: {row.error}", "", ""
    senses = ", ".join(row.senses) or "none found"
    if not row.complete:
        senses += " (incomplete)"
    aca = "" if row.aca is None else f"{row.aca:.3f}"
    return row.keyword, senses, row.kept, aca
