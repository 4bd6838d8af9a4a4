"""Check that the web services work, with one real search and one download each."""

from argparse import ArgumentParser, Namespace

from visdis.cli import flags
from visdis.errors import VisdisError


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("names", metavar="NAME", nargs="*", help="the services to try (default: all)")
    flags.declare_access(parser)


def execute(args: Namespace) -> int:
    from visdis.cli.console import show
    from visdis.sources.check import CHECKABLE, check

    options = flags.pipeline_from(args).options
    failed = False
    for name in args.names or CHECKABLE:
        try:
            show(f"{name}: works. {check(name, options)}.")
        except VisdisError as error:
            show(f"{name}: fails. {error}")
            failed = True
    return int(failed)
