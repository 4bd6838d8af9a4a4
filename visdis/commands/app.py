"""Open the app in the browser."""

from argparse import ArgumentParser, Namespace


def declare(parser: ArgumentParser) -> None:
    pass


def execute(args: Namespace) -> None:
    pass
