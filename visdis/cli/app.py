"""Open the app in the browser."""

import os
import threading
from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path

from visdis.cli import flags
from visdis.environment import APP_FOLDER, typed_path
from visdis.errors import VisdisError
from visdis.params import ALLOWANCES

_MAX_PORT = 65535


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "packs",
        metavar="PACK",
        nargs="*",
        type=typed_path,
        help=".visdis files to offer in the app, or folders of them",
    )
    parser.add_argument("--public", action="store_true", help="restrict what visitors may do, for hosting in public")
    parser.add_argument(
        "--allow",
        choices=ALLOWANCES,
        action="append",
        default=[],
        help="allow a public app's visitors this too; repeatable",
    )
    parser.add_argument("--port", type=int, help="the port to serve on (default: 8501, or the next free one)")
    parser.add_argument("--host", metavar="NAME", help="serve other computers too, which must use this host name")
    parser.add_argument(
        "--root", metavar="DIR", action="append", default=[], help="a folder that the app may read; repeatable"
    )
    flags.declare_cache(parser)
    flags.declare_permissions(parser)


def execute(args: Namespace) -> None:
    from streamlit.web import cli

    if args.port is not None and not 1 <= args.port <= _MAX_PORT:
        raise VisdisError(f"The port must be from 1 to {_MAX_PORT}.")
    _check_packs(args.packs)
    if args.lexicon or args.llm or args.llm_model:  # otherwise the slow import is left to `_warm_up`
        from visdis.corpus.entry import check_settings

        check_settings(args.lexicon, args.llm, args.llm_model)
    _set_environment(args)
    threading.Thread(target=_warm_up, daemon=True).start()
    cli.main(["run", str(APP_FOLDER / "streamlit_app.py"), *_streamlit_options(args)], prog_name="streamlit")


def _check_packs(paths: list[Path]) -> None:
    """Refuse a missing or damaged pack before the server starts."""
    from visdis.packs.archive import SUFFIX, open_archive

    for path in paths:
        files = sorted(path.glob(f"*{SUFFIX}")) if path.is_dir() else [path]
        if not files or not all(file.is_file() for file in files):
            raise VisdisError(f"There is no pack at {path}.")
        for file in files:
            open_archive(file)


def _set_environment(args: Namespace) -> None:
    """Pass the flags to the pages as environment variables, which also work with a plain `streamlit run`."""
    from visdis.store import Store

    settings = {
        "VISDIS_CACHE": str(Store(args.cache).folder),
        "VISDIS_PACKS": _path_list(args.packs),
        "VISDIS_PUBLIC": "1" if args.public else "",
        "VISDIS_ALLOW": ",".join(args.allow),
        "VISDIS_ROOTS": _path_list(args.root),
        "VISDIS_NGRAMS": _path_list(args.ngrams),
        "VISDIS_LEXICONS": _path_list(args.lexicon),
        "VISDIS_LLM_URL": args.llm,
        "VISDIS_LLM_MODEL": args.llm_model,
        "VISDIS_ALLOW_PRIVATE": "1" if args.allow_private else "",
    }
    for name, value in settings.items():
        if value:
            os.environ[name] = value


def _streamlit_options(args: Namespace) -> list[str]:
    options = []
    if args.port:
        options.append(f"--server.port={args.port}")
    if args.host:
        options += [
            "--server.address=0.0.0.0",
            f"--server.allowedHosts={args.host}",
            f"--browser.serverAddress={args.host}",
        ]
    if args.public:
        options += ["--client.showErrorDetails=none", "--server.maxUploadSize=50", "--server.maxMessageSize=50"]
    if args.public and not args.host:
        options.append("--server.allowedHosts=*")  # a proxy may pass on any host name
    if args.public and "SPACE_HOST" in os.environ:  # Hugging Face shows the app in a frame, from another site
        options += ["--server.xsrfCookieSameSite=none", "--server.xsrfCookiePartitioned=true"]
    return options


def _warm_up() -> None:
    """Import what the first page needs while the browser is still opening."""
    from visdis.sources.queries.english import is_noun
    from visdis.sources.queries.vocabulary import vocabulary

    import_module("visdis.pipeline")
    vocabulary()
    is_noun("word")


def _path_list(paths: list[str | Path]) -> str:
    return os.pathsep.join(str(Path(path).expanduser().absolute()) for path in paths)
