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


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "packs", metavar="PACK", nargs="*", type=typed_path, help=".visdis files to offer, or folders of them"
    )
    parser.add_argument("--public", action="store_true", help="make the app safe for strangers")
    parser.add_argument(
        "--allow", choices=ALLOWANCES, action="append", default=[], help="let a public app's visitors do this too"
    )
    parser.add_argument("--port", type=int, help="default: 8501, or the next free one")
    parser.add_argument("--host", metavar="NAME", help="serve other computers too, which must use this host name")
    parser.add_argument("--root", metavar="DIR", action="append", default=[], help="a folder that the app may read")
    flags.declare_cache(parser)
    flags.declare_permissions(parser)


def execute(args: Namespace) -> None:
    from streamlit.web import cli

    from visdis.packs.archive import SUFFIX, open_archive
    from visdis.store import Store

    if args.port is not None and not 0 < args.port < 2**16:
        raise VisdisError("The port must be from 1 to 65535.")
    for path in args.packs:
        files = sorted(path.glob(f"*{SUFFIX}")) if path.is_dir() else [path]
        if not (files and all(file.is_file() for file in files)):
            raise VisdisError(f"There is no pack at {path}.")
        for file in files:
            open_archive(file)
    if args.lexicon or args.llm or args.llm_model:  # else the slow import is left to the background
        from visdis.pipeline.steps.entry import check_settings

        check_settings(args.lexicon, args.llm, args.llm_model)
    # The pages read these, so that `streamlit run` can be set up the same way.
    settings = {
        "VISDIS_CACHE": str(Store(args.cache).folder),
        "VISDIS_PACKS": _joined(args.packs),
        "VISDIS_PUBLIC": "1" if args.public else "",
        "VISDIS_ALLOW": ",".join(args.allow),
        "VISDIS_ROOTS": _joined(args.root),
        "VISDIS_NGRAMS": _joined(args.ngrams),
        "VISDIS_LEXICONS": _joined(args.lexicon),
        "VISDIS_LLM_URL": args.llm,
        "VISDIS_LLM_MODEL": args.llm_model,
        "VISDIS_ALLOW_PRIVATE": "1" if args.allow_private else "",
    }
    os.environ.update({name: value for name, value in settings.items() if value})
    options = [f"--server.port={args.port}"] if args.port else []
    if args.host:
        options += [
            "--server.address=0.0.0.0",
            f"--server.allowedHosts={args.host}",
            f"--browser.serverAddress={args.host}",
        ]
    if args.public:
        options += ["--client.showErrorDetails=none", "--server.maxUploadSize=50", "--server.maxMessageSize=50"]
        options += [] if args.host else ["--server.allowedHosts=*"]  # a proxy may pass on any name
    if args.public and "SPACE_HOST" in os.environ:  # Hugging Face shows the app in a frame, from another site
        options += ["--server.xsrfCookieSameSite=none", "--server.xsrfCookiePartitioned=true"]
    threading.Thread(target=_warm_up, daemon=True).start()
    cli.main(["run", str(APP_FOLDER / "streamlit_app.py"), *options], prog_name="streamlit")


def _warm_up() -> None:
    """Imports what the first page needs while the browser is still opening."""
    from visdis.sources.queries.english import is_noun
    from visdis.sources.queries.vocabulary import vocabulary

    import_module("visdis.pipeline")
    vocabulary()
    is_noun("word")


def _joined(paths: list[str | Path]) -> str:
    return os.pathsep.join(str(Path(path).expanduser().absolute()) for path in paths)
