"""Check a labelled set, such as a folder for each class, for wrong, stray and repeated pictures and hidden senses."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from typing import TYPE_CHECKING

from visdis.cli import flags
from visdis.environment import typed_path

if TYPE_CHECKING:
    from visdis.auditing.findings import Findings


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="FOLDER", help="a folder for each class, an archive, shards, or a table with labels"
    )
    parser.add_argument("--out", metavar="DIR", type=typed_path, help="a new folder for a cleaned copy and a report")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier cleaned copy in that folder")
    parser.add_argument(
        "--classes-from", metavar="NAME", default="", help='a column, "folders" or "names", where that is in doubt'
    )
    parser.add_argument(
        "--picture-folder", metavar="DIR", default="", help="where a table's pictures are, from its folder"
    )
    parser.add_argument("--allow-private", action="store_true", help="download from private and loopback addresses too")
    flags.declare_cache(parser)
    flags.declare_machine(parser)
    flags.declare_json(parser)


def execute(args: Namespace) -> None:
    from visdis.auditing.cleaned import check_copy, write_cleaned
    from visdis.auditing.decisions import stored_decisions, with_decisions
    from visdis.auditing.examine import examine, open_set
    from visdis.cli.console import progress_bar, say, show, show_json

    with progress_bar() as progress:
        pipeline = flags.pipeline_from(args, progress)
        labelled = open_set(pipeline, args.folder, None, args.classes_from, args.picture_folder)
        if args.out:
            check_copy(labelled.source, args.out, overwrite=args.overwrite)
        say(f"Read as {labelled.summary}.")
        findings = examine(pipeline, labelled)
        findings = with_decisions(findings, stored_decisions(pipeline.store.history, findings))
        kept = write_cleaned(pipeline, findings, args.out, overwrite=args.overwrite) if args.out else 0
    for warning in findings.warnings:
        say(warning)
    if args.json:
        show_json(findings.as_json())
    else:
        _show(findings)
    if args.out:
        write = say if args.json else show  # nothing but the JSON may go to standard output
        write(f"Wrote a cleaned copy of {kept:,} pictures and a report to {args.out}.")


def _show(findings: "Findings") -> None:
    """Print the summary, a table of the classes, and the groups of wrong pictures."""
    from visdis.auditing.findings import Issue
    from visdis.cli.console import show, show_table

    sizes = Counter(row.label for row in findings.rows)
    counts = Counter((row.label, row.issue) for row in findings.rows)
    hidden_senses = findings.hidden_senses
    rows = []
    for label in findings.senses:
        issues = [counts[label, issue] or "" for issue in Issue]
        senses = [f"{name} ({len(pictures)})" for name, pictures in hidden_senses.get(label, {}).items()]
        rows.append((label, sizes[label], *issues, ", ".join(senses)))
    show(findings.summary)
    show_table(("Class", "Files", *(issue.capitalize() for issue in Issue), "Hidden senses"), rows)
    for title in findings.groups:
        show(f"{title}.")
