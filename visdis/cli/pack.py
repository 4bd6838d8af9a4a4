"""Write runs into one .visdis file, which opens with no model and no network."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from visdis.cli import flags
from visdis.environment import typed_path
from visdis.errors import VisdisError


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("keywords", metavar="KEYWORD", nargs="*", help="the keywords to pack")
    parser.add_argument(
        "--suggested", action="store_true", help="pack the keywords that the app suggests, from Commons"
    )
    parser.add_argument("--out", metavar="FILE.visdis", type=typed_path, required=True, help="the pack to write")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier pack of that name")
    parser.add_argument(
        "--as-it-stands",
        action="store_true",
        help="fetch no further pictures, which limits the range of N and I(tq) in the pack",
    )
    flags.declare_json(parser)
    flags.declare_definitions(parser)
    flags.declare_request(parser)
    parser.set_defaults(source=None)


def execute(args: Namespace) -> None:
    from rich.filesize import decimal

    from visdis.cli.console import progress_bar, say, show, show_json
    from visdis.pipeline.packing import write_pack
    from visdis.pipeline.packing.cost import cost_of_range
    from visdis.sources.files.pack import Pack

    out = _destination(args)
    keywords = _keywords(args)
    source = args.source or ("commons" if args.suggested else "sample")
    with progress_bar() as progress:
        pipeline = flags.pipeline_from(args, progress)
        request_by_keyword = {}  # two spellings of a keyword are one request
        for index, keyword in enumerate(keywords):
            request = flags.request_from(args, pipeline, keyword, source, quietly=index > 0)
            request_by_keyword[request.keyword] = request
        requests = list(request_by_keyword.values())
        if not args.as_it_stands:
            say(cost_of_range(pipeline, requests))
        pictures = write_pack(pipeline, requests, out, whole_range=not args.as_it_stands)
    pack, size = Pack(out), out.stat().st_size
    runs = {keyword: pack.run(keyword) for keyword in pack.keywords()}
    for keyword, run in runs.items():
        for note in filter(None, (run.limits.note, *run.missing)):
            say(f"{keyword}: {note}")
    if args.json:
        listed = [{"keyword": k, "complete": not run.missing, "limits": run.ranges} for k, run in runs.items()]
        show_json({"out": str(out), "bytes": size, "pictures": pictures, "keywords": listed})
    else:
        show(f"Packed {', '.join(runs)} into {out}: {pictures:,} pictures, {decimal(size)}.")


def _destination(args: Namespace) -> Path:
    from visdis.packs.archive import SUFFIX

    out: Path = args.out.expanduser()
    if out.suffix.lower() != SUFFIX or out.is_dir():
        raise VisdisError(f"A pack's name ends in {SUFFIX}, as in --out talk{SUFFIX}.")
    if out.exists() and not args.overwrite:
        raise VisdisError(f"{out} exists. Name a new file, or replace it with --overwrite.")
    return out


def _keywords(args: Namespace) -> list[str]:
    from visdis.sources.catalogue import SUGGESTED

    keywords = list(args.keywords)
    if args.suggested:
        keywords += SUGGESTED
    if not keywords:
        raise VisdisError("Name the keywords to pack, or give --suggested.")
    if (args.senses or args.query or args.add) and len(keywords) > 1:
        raise VisdisError("--senses, --query and --add belong to one keyword. Pack that keyword by itself.")
    return keywords
