"""The flags that several commands share, and what they add up to."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import TYPE_CHECKING

from visdis.environment import typed_path
from visdis.params import LAYOUTS, PRESETS, TUNABLES, Params
from visdis.progress import Progress, silent

if TYPE_CHECKING:
    from visdis.pipeline import Pipeline
    from visdis.types import Preview, Request, Result

MAIN_PARAMETERS = ("alpha", "beta", "top_n", "probes", "strictness", "photos_only", "min_size")


def declare_cache(parser: ArgumentParser) -> None:
    parser.add_argument("--cache", metavar="DIR", help="the cache folder (default: $VISDIS_CACHE, or the usual one)")


def declare_layout(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--layout", choices=LAYOUTS, default="auto", help="how to read your own files, if the guess is wrong"
    )


def declare_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def declare_access(parser: ArgumentParser) -> None:
    """What `pipeline_from` reads."""
    declare_cache(parser)
    parser.add_argument("--reusable-only", action="store_true", help="only web pictures whose licence allows reuse")
    declare_permissions(parser)


def declare_machine(parser: ArgumentParser) -> None:
    parser.add_argument("--offline", action="store_true", help="make no request of any kind, and name what is missing")
    parser.add_argument("--device", choices=("cpu", "cuda", "mps"), help="where the networks run (default: the best)")


def declare_permissions(parser: ArgumentParser) -> None:
    declare_machine(parser)
    parser.add_argument("--allow-private", action="store_true", help="download from private and loopback addresses too")
    parser.add_argument(
        "--ngrams", metavar="FILE", type=typed_path, action="append", default=[], help="a Google Books export"
    )
    parser.add_argument(
        "--lexicon", metavar="FILE", type=typed_path, action="append", default=[], help="lexicon entries of your own"
    )
    parser.add_argument(
        "--llm", metavar="URL", default="", help="an OpenAI-compatible server, to write the entry of an unknown word"
    )
    parser.add_argument("--llm-model", metavar="NAME", default="", help="the model that --llm asks")


def declare_definitions(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("what you mean", "Each may be repeated.")
    group.add_argument(
        "--add", metavar="SENSE", action="append", default=[], help="one more sense: WORDS, NAME=WORDS or NAME=FOLDER"
    )
    group.add_argument(
        "--not", dest="not_", metavar="WHAT", action="append", default=[], help="what is no sense: WORDS or a FOLDER"
    )


def declare_request(parser: ArgumentParser) -> None:
    """What `pipeline_from` and `request_from` read."""
    parser.add_argument(
        "--source", default="sample", help="a path, a pack, or sample, commons, openverse, flickr, google or bing"
    )
    declare_layout(parser)
    parser.add_argument("--senses", metavar='"A,B"', default="", help="skip discovery and selection")
    parser.add_argument("--query", metavar="TEXT", action="append", default=[], help="a candidate query of your own")
    parser.add_argument(
        "--labels", metavar="PATH", help="labelled pictures to hold out and score: a table, or a folder a sense"
    )
    parser.add_argument("--preset", choices=PRESETS, help="a set of parameter values")
    parser.add_argument(
        "--deep", action="store_true", help="search a web source at the paper's scale, not in a quick pass"
    )
    declare_access(parser)
    main = parser.add_argument_group("parameters")
    advanced = parser.add_argument_group("advanced", "The sizes of a run, and the switches that the experiments use.")
    for name, tunable in TUNABLES.items():
        group = main if name in MAIN_PARAMETERS else advanced
        default, flag = getattr(Params, name), f"--{name.replace('_', '-')}"
        if default == "off":
            group.add_argument(flag, action="store_const", const="on", help=tunable.help)
            continue
        span = f"{tunable.low:g} to {tunable.high:g}; " if tunable.high else ""
        group.add_argument(
            flag,
            type=type(default),
            choices=tunable.choices or None,
            metavar=None if tunable.choices else type(default).__name__.upper().replace("STR", "NAME"),
            help=f"{tunable.help} ({span}default {default})",
        )


def pipeline_from(args: Namespace, progress: Progress = silent) -> "Pipeline":
    from visdis.pipeline.workspace import open_pipeline

    return open_pipeline(
        args.cache,
        progress,
        layout=getattr(args, "layout", "auto"),
        reusable_only=getattr(args, "reusable_only", False),
        allow_private=args.allow_private,
        ngram_files=tuple(getattr(args, "ngrams", ())),
        lexicon_files=tuple(getattr(args, "lexicon", ())),
        llm_url=getattr(args, "llm", ""),
        llm_model=getattr(args, "llm_model", ""),
    )


def request_from(
    args: Namespace, pipeline: "Pipeline", keyword: str, source: str | None = None, *, quietly: bool = False
) -> "Request":
    """Also says what a web source asks to be shown, and what the run may cost."""
    from visdis.cli.console import say
    from visdis.pipeline.workspace import cost_notice, make_request, most_calls

    request = make_request(
        pipeline,
        keyword,
        source or args.source,
        preset=args.preset,
        deep=args.deep,
        senses=args.senses.split(","),
        queries=args.query,
        labels=args.labels,
        add=getattr(args, "add", ()),
        not_=getattr(args, "not_", ()),
        **{name: value for name in TUNABLES if (value := getattr(args, name)) is not None},
    )
    if quietly:
        return request
    opened = pipeline.source(request.source)
    if opened.live and opened.notice:
        say(opened.notice)
    if calls := most_calls(opened, request):
        say(cost_notice(opened, calls))
    return request


def result_from(args: Namespace, pipeline: "Pipeline") -> "Result":
    """Also says how the source was read, and what a web search's first results show."""
    from visdis.cli.console import say
    from visdis.sources.files.collection import embedding_time_notice

    request = request_from(args, pipeline, args.keyword)
    if args.again:
        pipeline.search_again(request)
    context = pipeline.context(request)
    if context.reading.summary:
        say(f"Read as {context.reading.summary}.")
    if context.reading.unseen and context.searcher.is_new:
        say(embedding_time_notice(context.reading.unseen))

    said: list[str] = []

    def show(first: "Preview") -> None:
        if first.senses and (names := ", ".join(name for name, _ in first.senses)) not in said:
            said.append(names)
            say(f"Provisional senses, from {len(first.pictures)} results: {names}")

    return replace(pipeline, preview=show if context.source.live else None).run(request)
