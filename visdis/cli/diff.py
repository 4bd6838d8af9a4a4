"""Show which senses arrived, left, grew or shrank between two searches.

It compares --source with --against, two stored searches named by --snapshots, or else the source's last two.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from visdis.cli import flags
from visdis.errors import VisdisError

if TYPE_CHECKING:
    from visdis.evaluation.changes import Changes
    from visdis.pipeline import Pipeline
    from visdis.types import Request, Result, Snapshot


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("keyword", help="the word whose searches to compare")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--against", metavar="SOURCE", help="the new source to compare with --source")
    choice.add_argument(
        "--snapshots", metavar=("OLD", "NEW"), nargs=2, type=int, help="two stored searches, by their numbers"
    )
    choice.add_argument("--list", action="store_true", help="list the keyword's stored searches, with their numbers")
    flags.declare_json(parser)
    flags.declare_request(parser)


def execute(args: Namespace) -> None:
    from visdis.cli.console import progress_bar, say, show_json
    from visdis.evaluation.changes import compare
    from visdis.types import Request

    keyword = Request(args.keyword).keyword
    if args.list:
        _list(flags.pipeline_from(args).store.searches.snapshots(keyword), keyword, as_json=args.json)
        return
    with progress_bar() as progress:
        pipeline = flags.pipeline_from(args, progress)
        if not args.against:
            pipeline = pipeline.with_gone_sources()
        old, new = map(pipeline.run, _requests(args, pipeline, keyword))
    for warning in dict.fromkeys((*old.warnings, *new.warnings)):
        say(warning)
    changes = compare(old, new)
    if args.json:
        sides = {"old": _snapshot_json(old.analysis.snapshot), "new": _snapshot_json(new.analysis.snapshot)}
        show_json({"keyword": keyword, "complete": old.complete and new.complete, **sides, **changes.as_json()})
    else:
        _show(old, new, changes)


def _requests(args: Namespace, pipeline: "Pipeline", keyword: str) -> list["Request"]:
    """Return the request for the old search, and then that for the new one."""
    from visdis.types import Request

    if args.against:
        return [flags.request_from(args, pipeline, keyword, source) for source in (args.source, args.against)]
    if not args.snapshots:
        pipeline.corrected(Request(keyword, args.source))  # this finds the searches of a source that has moved
    stored = {snapshot.id: snapshot for snapshot in pipeline.store.searches.snapshots(keyword)}
    numbers = args.snapshots
    if not numbers:
        source = pipeline.source(args.source).name
        of_source = [number for number, snapshot in stored.items() if snapshot.source == source]
        numbers = sorted(of_source)[-2:]
    if len(numbers) < 2:
        how_many = "only one" if numbers else "no"
        raise VisdisError(
            f'There is {how_many} stored search of "{keyword}" in {args.source}. '
            "Make another with `visdis run --again`, or name a second source with --against."
        )
    requests = []
    for number in numbers:
        if number not in stored:
            raise VisdisError(f'There is no stored search {number} of "{keyword}". --list shows their numbers.')
        request = flags.request_from(args, pipeline, keyword, stored[number].source)
        requests.append(replace(request, snapshot=number))
    return requests


def _list(snapshots: list["Snapshot"], keyword: str, *, as_json: bool) -> None:
    from visdis.cli.console import show, show_json, show_table

    if as_json:
        show_json({"keyword": keyword, "snapshots": list(map(_snapshot_json, snapshots))})
    elif snapshots:
        rows = [(snapshot.id, f"{snapshot.time:%F %R}", snapshot.source) for snapshot in snapshots]
        show_table(("Number", "Searched (UTC)", "Source"), rows)
    else:
        show(f'There is no stored search of "{keyword}".')


def _show(old: "Result", new: "Result", changes: "Changes") -> None:
    from visdis.cli.console import show, show_table

    for side, result in (("Old", old), ("New", new)):
        snapshot = result.analysis.snapshot
        show(f"{side}: {snapshot.source}, {snapshot.time:%F %R} UTC, {len(result.results)} results")
    rows = []
    for change in changes.all:
        old_name = " + ".join(sense.name for sense in change.old)
        name = " + ".join(change.names)
        if old_name and old_name != name:
            name += f" (was {old_name})"
        rows.append((change.kind, name, f"{change.old_share:.0%}", f"{change.new_share:.0%}"))
    if rows:
        show_table(("Change", "Sense", "Old share", "New share"), rows)
    else:
        show("Neither search has a visual sense.")


def _snapshot_json(snapshot: "Snapshot") -> dict[str, Any]:
    return {"snapshot": snapshot.id, "source": snapshot.source, "time": f"{snapshot.time:%FT%TZ}"}
