"""Run a list of keywords, and gather their senses into one data set.

It goes on past a keyword that fails. After an interruption, the same command goes on from what is stored.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from dataclasses import replace
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

from visdis.cli import flags
from visdis.cli.export import announce, declare_dataset, options_from
from visdis.environment import typed_path
from visdis.errors import VisdisError, needs_extra

if TYPE_CHECKING:
    from visdis.batch.outcome import Outcome, Row
    from visdis.pipeline import Pipeline
    from visdis.types import Request

_MOST_WORKERS = 256
_AUDIT = "To clean a folder for each class, run `visdis audit FOLDER`."


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", type=typed_path, help="one keyword a line, or a table with a keyword column"
    )
    cluster = parser.add_mutually_exclusive_group()
    cluster.add_argument("--workers", metavar="N", type=int, help="run on so many Dask workers on this machine")
    cluster.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")
    parser.add_argument("--dashboard", action="store_true", help="with --workers, serve Dask's dashboard on loopback")
    declare_dataset(parser, required=False)
    flags.declare_json(parser)
    flags.declare_request(parser)


def execute(args: Namespace) -> int:
    from visdis.batch.outcome import Spool, doubtful_first
    from visdis.cli.console import progress_bar, say
    from visdis.export.dataset import fill_dataset
    from visdis.export.pages import inline_stored, render
    from visdis.export.staging import staged

    options = options_from(args)
    with TemporaryFile() as file:
        with progress_bar() as progress:
            pipeline = flags.pipeline_from(args, progress)
            pattern, keywords = _plan(args, pipeline)
            places, spool, done = {keyword: place for place, keyword in enumerate(keywords)}, Spool(file), []
            for outcome in _outcomes(args, pipeline, (_request(args, pipeline, pattern, each) for each in keywords)):
                done.append(outcome.row)
                say(f"{len(done)} of {len(keywords)}: {outcome.row.keyword}")
                for warning in outcome.warnings:
                    say(warning)
                spool.add(places[outcome.row.keyword], outcome.entries)
        rows = sorted(done, key=lambda row: places[row.keyword])
        _summarise(rows, as_json=args.json)  # between the bars, which take over standard output
        if args.out:
            with progress_bar() as progress, staged(args.out, overwrite=args.overwrite) as draft:
                written = fill_dataset(replace(pipeline, progress=progress), spool, draft, options)
                page = render(
                    "batch.html", rows=doubtful_first(rows), inline=lambda id: inline_stored(pipeline.store, id, 96)
                )
                (draft / "report.html").write_text(page, encoding="utf-8")
            announce(written, args)
    return int(any(row.error for row in rows))


def _plan(args: Namespace, pipeline: "Pipeline") -> tuple["Request", list[str]]:
    """A wrong flag or source fails once here, and not for each keyword."""
    from visdis.cli.console import say
    from visdis.pipeline.workspace import most_calls
    from visdis.sources.files.keywords import read_keywords

    if args.senses or args.query:
        raise VisdisError("--senses and --query belong to one keyword. Use them with `visdis run` or `visdis export`.")
    if args.workers is not None and not 1 <= args.workers <= _MOST_WORKERS:
        raise VisdisError(f"--workers must be from 1 to {_MOST_WORKERS}.")
    if args.file.is_dir():
        raise VisdisError(f"{args.file} is a folder, and not a list of keywords. {_AUDIT}")
    lines, left_out = read_keywords(args.file)
    for line in left_out:
        say(f"The line “{line}” is not taken for a keyword.")
    keywords = list(dict.fromkeys(map(_spelled, lines)))
    source = pipeline.source(args.source)
    if source.holds_classes(keywords):
        raise VisdisError(
            f"{args.source} has a folder for each of these keywords, and would make each the others' senses. {_AUDIT} "
            "If the folders are searches after all, add --layout queries."
        )
    pattern = flags.request_from(args, pipeline, source.keywords()[0] if source.measurements() else "keyword")
    if most_calls(source, pattern):
        say(f"That is for each of the {len(keywords)} keywords.")
    return pattern, keywords


def _spelled(line: str) -> str:
    from visdis.types import Request

    try:
        return Request(line).keyword
    except VisdisError:
        return line  # it fails in its turn


def _request(args: Namespace, pipeline: "Pipeline", pattern: "Request", keyword: str) -> "Request | Outcome":
    from visdis.batch.outcome import failure

    try:
        return flags.request_from(args, pipeline, keyword, pattern.source, quietly=True)
    except VisdisError as error:
        return failure(keyword, error)


def _outcomes(args: Namespace, pipeline: "Pipeline", requests: Iterable["Request | Outcome"]) -> Iterator["Outcome"]:
    from visdis.batch.outcome import Outcome, run_keyword
    from visdis.cli.console import say

    failed: list[Outcome] = []

    def sound() -> Iterator["Request"]:
        for each in requests:
            if isinstance(each, Outcome):
                failed.append(each)
            else:
                yield each

    if args.workers or args.scheduler:
        try:
            from visdis.batch.cluster import connect, run_on_cluster
        except ImportError as error:
            raise VisdisError(f"A cluster {needs_extra('cluster')}.") from error
        with connect(args.workers, args.scheduler, dashboard=args.dashboard) as client:
            if args.dashboard:
                say(f"The dashboard is at {client.dashboard_link}")
            yield from run_on_cluster(client, pipeline, sound(), say, exporting=bool(args.out))
    else:
        yield from (run_keyword(pipeline, request, exporting=bool(args.out)) for request in sound())
    yield from failed


def _summarise(rows: list["Row"], *, as_json: bool) -> None:
    from visdis.cli.console import show_json, show_table

    if as_json:
        show_json({"keywords": [row.as_json() for row in rows]})
        return
    cells = [
        (row.keyword, f"failed: {row.error}", "", "")
        if row.error
        else (
            row.keyword,
            (", ".join(row.senses) or "none found") + ("" if row.complete else " (incomplete)"),
            row.kept,
            "" if row.aca is None else f"{row.aca:.3f}",
        )
        for row in rows
    ]
    show_table(("Keyword", "Senses", "Pictures kept", "ACA"), cells)
