"""Declares the flags that several commands share, and turns them into a pipeline, a request and a result."""

import csv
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
    parser.add_argument(
        "--cache", metavar="DIR", help="the cache folder (default: $VISDIS_CACHE, or else visdis's own)"
    )


def declare_layout(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--layout", choices=LAYOUTS, default="auto", help="how your own files are laid out (default: detect it)"
    )


def declare_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def declare_access(parser: ArgumentParser) -> None:
    """Declare the flags that `pipeline_from` reads."""
    declare_cache(parser)
    parser.add_argument("--reusable-only", action="store_true", help="use only web pictures whose licence allows reuse")
    declare_permissions(parser)


def declare_machine(parser: ArgumentParser) -> None:
    parser.add_argument("--offline", action="store_true", help="use no network, and report what is missing without it")
    parser.add_argument(
        "--device", choices=("cpu", "cuda", "mps"), help="where the models run (default: a GPU, if one works)"
    )


def declare_permissions(parser: ArgumentParser) -> None:
    declare_machine(parser)
    parser.add_argument("--allow-private", action="store_true", help="download from private and loopback addresses too")
    parser.add_argument(
        "--ngrams",
        metavar="FILE",
        type=typed_path,
        action="append",
        default=[],
        help="a Google Books Ngrams file to find candidate queries in; repeatable",
    )
    parser.add_argument(
        "--lexicon",
        metavar="FILE",
        type=typed_path,
        action="append",
        default=[],
        help="a file of your own lexicon entries; repeatable",
    )
    parser.add_argument(
        "--llm",
        metavar="URL",
        default="",
        help="an OpenAI-compatible server that lists the senses of a word that the lexicon lacks",
    )
    parser.add_argument("--llm-model", metavar="NAME", default="", help="the model to use on the --llm server")


def declare_definitions(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("what you mean", "Each may be repeated.")
    group.add_argument(
        "--add", metavar="SENSE", action="append", default=[], help="add a sense: WORDS, NAME=WORDS or NAME=FOLDER"
    )
    group.add_argument(
        "--not",
        dest="not_",
        metavar="WHAT",
        action="append",
        default=[],
        help="keep this out of every sense: WORDS, or a FOLDER of examples",
    )


def declare_request(parser: ArgumentParser) -> None:
    """Declare the flags that `pipeline_from` and `request_from` read."""
    parser.add_argument(
        "--source",
        default="sample",
        help="where the pictures come from: sample (the default), commons, openverse, flickr, google, bing, or a path",
    )
    declare_layout(parser)
    parser.add_argument(
        "--senses", metavar='"A,B"', default="", help="use these queries as the senses, instead of finding them"
    )
    parser.add_argument(
        "--query", metavar="TEXT", action="append", default=[], help="add a candidate query; repeatable"
    )
    parser.add_argument(
        "--labels",
        metavar="PATH",
        help="labelled pictures to measure accuracy on: a table, or one folder for each sense",
    )
    parser.add_argument(
        "--preset", choices=PRESETS, help="start from these parameter values (default: quick for a web source)"
    )
    parser.add_argument(
        "--deep", action="store_true", help="search a web source at full size, instead of with the quick preset"
    )
    declare_access(parser)
    _declare_parameters(parser)


def _declare_parameters(parser: ArgumentParser) -> None:
    """Declare a flag for each field of `Params`. A flag that is not given is None, so that the preset decides."""
    main = parser.add_argument_group("parameters")
    advanced = parser.add_argument_group("advanced", "The sizes of a run, and the switches that the experiments use.")
    for name, tunable in TUNABLES.items():
        group = main if name in MAIN_PARAMETERS else advanced
        flag = "--" + name.replace("_", "-")
        default = getattr(Params, name)
        if default == "off":
            group.add_argument(flag, action="store_const", const="on", help=tunable.help)
        elif tunable.choices:
            group.add_argument(flag, choices=tunable.choices, help=f"{tunable.help} (default {default})")
        elif tunable.high:
            values = f"{tunable.low:g} to {tunable.high:g}; default {default}"
            metavar = type(default).__name__.upper()
            group.add_argument(flag, type=type(default), metavar=metavar, help=f"{tunable.help} ({values})")
        else:
            group.add_argument(flag, metavar="NAME", help=f"{tunable.help} (default {default})")


def pipeline_from(args: Namespace, progress: Progress = silent) -> "Pipeline":
    """Open the pipeline that the flags describe. Not every command declares all of them."""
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
    """Return the request that the flags describe, and print a web source's notice and what the run may cost."""
    from visdis.cli.console import say
    from visdis.pipeline.workspace import cost_notice, make_request, most_calls

    given_params = {name: getattr(args, name) for name in TUNABLES if getattr(args, name) is not None}
    request = make_request(
        pipeline,
        keyword,
        source or args.source,
        preset=args.preset,
        deep=args.deep,
        senses=next(csv.reader([args.senses.replace("\n", " ").replace("\r", " ")], skipinitialspace=True)),
        queries=args.query,
        labels=args.labels,
        add=getattr(args, "add", ()),
        not_=getattr(args, "not_", ()),
        **given_params,
    )
    if quietly:
        return request
    opened = pipeline.source(request.source)
    if opened.live and opened.notice:
        say(opened.notice)
    calls = most_calls(opened, request)
    if calls:
        say(cost_notice(opened, calls))
    return request


def result_from(args: Namespace, pipeline: "Pipeline") -> "Result":
    """Run the request that the flags describe, and print how the source was read and any provisional senses."""
    from visdis.cli.console import say
    from visdis.sources.files.collection import embedding_time_notice

    request = request_from(args, pipeline, args.keyword)
    _check_backbone_and_labels(pipeline, request)
    if args.again:
        pipeline.search_again(request)
    opened = pipeline.open(request)
    if opened.reading.summary:
        say(f"Read as {opened.reading.summary}.")
    if opened.reading.unseen and opened.searcher.is_new:
        say(embedding_time_notice(opened.reading.unseen))

    already_shown: set[str] = set()

    def show(preview: "Preview") -> None:
        names = ", ".join(name for name, _ in preview.senses or ())
        if names and names not in already_shown:
            already_shown.add(names)
            say(f"Provisional senses, from {len(preview.pictures)} results: {names}")

    return replace(pipeline, preview=show if opened.source.live else None).run(request)


def _check_backbone_and_labels(pipeline: "Pipeline", request: "Request") -> None:
    """Refuse a wrong --backbone or --labels before the source is opened, which can take a while."""
    from visdis.corpus.labels import given_labels
    from visdis.encoders.backbones import find_backbone

    find_backbone(request.params.backbone)
    if request.labels:
        given_labels(request, pipeline.source(request.source), pipeline.options)
