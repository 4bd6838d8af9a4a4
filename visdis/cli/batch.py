"""Run a list of keywords, and gather their senses into one data set.

It goes on past a keyword that fails. After an interruption, the same command goes on from what is stored.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from visdis.cli import flags
from visdis.cli.export import announce, declare_dataset, options_from
from visdis.environment import typed_path
from visdis.errors import VisdisError

if TYPE_CHECKING:
    from visdis.export.manifest import Entry
    from visdis.pipeline import Pipeline
    from visdis.types import Request


@dataclass(frozen=True)
class _Row:
    keyword: str
    senses: list[str] = field(default_factory=list)
    kept: int = 0
    aca: float | None = None
    error: str | None = None
    complete: bool = False


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", type=typed_path, help="one keyword a line, or a table with a keyword column"
    )
    declare_dataset(parser, required=False)
    flags.declare_json(parser)
    flags.declare_request(parser)


def execute(args: Namespace) -> int:
    from visdis.cli.console import progress_bar, say
    from visdis.export.dataset import fill_dataset
    from visdis.export.staging import staged
    from visdis.pipeline.workspace import most_calls
    from visdis.sources.files.keywords import read_keywords

    if args.senses or args.query:
        raise VisdisError("--senses and --query belong to one keyword. Use them with `visdis run` or `visdis export`.")
    (keywords, left_out), options = read_keywords(args.file), options_from(args)
    for line in left_out:
        say(f"The line “{line}” is not taken for a keyword.")
    with progress_bar() as progress:
        pipeline = flags.pipeline_from(args, progress)
        pattern = flags.request_from(args, pipeline, "keyword")  # a wrong flag fails once, not for each
        if most_calls(pipeline.source(pattern.source), pattern):
            say(f"That is for each of the {len(keywords)} keywords.")
        rows, entries = _run_all(pipeline, pattern, keywords)
    _summarise(rows, as_json=args.json)  # between the bars, which take over standard output
    if args.out:
        with progress_bar() as progress, staged(args.out, overwrite=args.overwrite) as draft:
            written = fill_dataset(replace(pipeline, progress=progress), entries, draft, options)
        announce(written, args)
    return int(any(row.error for row in rows))


def _run_all(pipeline: "Pipeline", pattern: "Request", keywords: list[str]) -> tuple[list[_Row], list["Entry"]]:
    """Keeps no result, as hundreds of them would fill the memory."""
    from visdis.cli.console import say
    from visdis.evaluation.accuracy import aca
    from visdis.export.manifest import entries_of

    rows, entries = {}, {}
    for number, keyword in enumerate(keywords, start=1):
        say(f"{number} of {len(keywords)}: {keyword}")
        try:
            result = pipeline.run(pipeline.corrected(replace(pattern, keyword=keyword)))
        except Exception as error:  # not even a bug may cost the rest of a night's work
            message = str(error) if isinstance(error, VisdisError) else f"A bug in visdis: {error!r}"
            say(message)
            rows[keyword] = _Row(keyword, error=message)
            continue
        for warning in result.warnings:
            say(warning)
        keyword, accuracy = result.request.keyword, aca(result)
        kept = sum(len(sense.kept) for sense in result.senses)
        rows[keyword] = _Row(
            keyword, result.names, kept, round(accuracy.value, 4) if accuracy else None, complete=result.complete
        )
        entries[keyword] = entries_of(result)
    return list(rows.values()), [entry for some in entries.values() for entry in some]


def _summarise(rows: list[_Row], *, as_json: bool) -> None:
    from visdis.cli.console import show_json, show_table

    if as_json:
        show_json({"keywords": list(map(vars, rows))})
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
