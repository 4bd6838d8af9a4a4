"""Open the app in the browser."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from visdis.cli import flags
from visdis.errors import VisdisError


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, help="default: 8501, or the next free one")
    parser.add_argument("--host", metavar="NAME", help="serve other computers too, which must use this host name")
    parser.add_argument("--root", metavar="DIR", action="append", default=[], help="a folder that the app may read")
    flags.declare_cache(parser)
    flags.declare_permissions(parser)


def execute(args: Namespace) -> None:
    from streamlit.web import cli

    from visdis.store import Store

    if args.port is not None and not 0 < args.port < 2**16:
        raise VisdisError("The port must be from 1 to 65535.")
    # The pages read these, so that `streamlit run` can be set up the same way.
    settings = {
        "VISDIS_CACHE": str(Store(args.cache).folder),
        "VISDIS_ROOTS": _joined(args.root),
        "VISDIS_NGRAMS": _joined(args.ngrams),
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
    cli.main(["run", str(_script()), *options], prog_name="streamlit")


def _script() -> Path:
    package = Path(__file__).parents[1]
    installed = package / "_app" / "streamlit_app.py"
    return installed if installed.exists() else package.parent / "streamlit_app.py"


def _joined(paths: list[str | Path]) -> str:
    return os.pathsep.join(str(Path(path).absolute()) for path in paths)
