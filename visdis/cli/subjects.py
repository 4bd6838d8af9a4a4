"""What `visdis run` does with no keyword: it lists the main subjects of a folder."""

import shlex
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from visdis.cli import flags
from visdis.errors import VisdisError

if TYPE_CHECKING:
    from visdis.pipeline.library import Overview

_EXAMPLES = 3  # files that are listed for each subject


def list_subjects(args: Namespace) -> None:
    """Index the source, and print its subjects."""
    from visdis.cli.console import progress_bar, say, show, show_json, show_table
    from visdis.pipeline.library import PictureFolder

    if args.classify or args.senses or args.query or args.labels or args.add or args.not_:
        raise VisdisError("--classify, --senses, --query, --labels, --add and --not need a keyword.")
    with progress_bar() as progress:
        folder = PictureFolder(flags.pipeline_from(args, progress), args.source)
        overview = folder.overview(folder.build_index())
    skipped = folder.indexer.skipped
    if args.json:
        show_json({"source": folder.name, **_as_json(overview), "skipped": list(map(vars, skipped))})
        return
    show(_explanation(overview))
    if overview.subjects:
        rows = []
        for name, hits in overview.subjects.items():
            rows.append((name, len(hits), ", ".join(hit.file for hit in hits[:_EXAMPLES])))
        show_table(("Subject", "Pictures", "Most typical"), rows)
        command = shlex.join(["visdis", "run", next(iter(overview.subjects)), "--source", args.source])
        show(f"To explore one: {command} --layout pictures")
    if skipped:
        say(f"Files that could not be read: {len(skipped):,}. --json lists them.")


def _explanation(overview: "Overview") -> str:
    if not overview.subjects:
        return f"No subject stands out among these pictures ({overview.pictures:,})."
    return f"These are the main subjects of {overview.pictures:,} pictures, each under the noun that fits it best."


def _as_json(overview: "Overview") -> dict[str, Any]:
    senses, results = [], []
    for name, hits in overview.subjects.items():
        images = [{"file": hit.file, "kept": True} for hit in hits]
        senses.append({"query": name, "share": round(len(hits) / overview.pictures, 4), "images": images})
        results += [{"file": hit.file, "sense": name} for hit in hits]
    return {"keyword": None, "explanation": _explanation(overview), "senses": senses, "results": results}
