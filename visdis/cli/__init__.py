"""The `visdis` command.

Each subcommand is a module of its name, with `declare` for its flags and `execute` to run it. The module's docstring
is its help text. Heavy libraries are imported inside the functions, so that `--help` answers at once.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from visdis.cli import app, audit, batch, cache, check, classify, compare, diff, export, index, pack, run
from visdis.errors import VisdisError

COMMANDS = (app, run, index, export, audit, pack, classify, diff, batch, cache, compare, check)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="visdis", description="Find the visual senses of a keyword, and build a clean training set for each."
    )
    parser.add_argument("--version", action="version", version=f"visdis {version('visdis')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in COMMANDS:
        name = module.__name__.rpartition(".")[2]
        summary = (module.__doc__ or "").splitlines()[0]
        # No abbreviations: a later flag would make a user's script ambiguous.
        command = commands.add_parser(name, help=summary, description=module.__doc__, allow_abbrev=False)
        module.declare(command)
        command.set_defaults(execute=module.execute)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A `VisdisError` becomes one plain message."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # not every terminal can show α
    args = build_parser().parse_args(argv)
    if getattr(args, "offline", False):
        os.environ["VISDIS_OFFLINE"] = "1"
    if getattr(args, "device", None):
        os.environ["VISDIS_DEVICE"] = args.device
    try:
        return args.execute(args) or 0
    except VisdisError as error:
        from visdis.cli.console import say

        say(f"visdis: {error}")
        return 1
    except KeyboardInterrupt:
        sys.stderr.write("visdis: stopped. Run the same command to go on from here.\n")
        return 130
