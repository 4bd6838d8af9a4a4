"""List what the cache holds for each keyword, or remove some of it."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from visdis.cli import flags
from visdis.errors import VisdisError

if TYPE_CHECKING:
    from visdis.store import Store


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=("list", "clean", "forget"),
        default="list",
        help="clean deletes only what can be recomputed; forget also deletes searches, pictures and corrections",
    )
    parser.add_argument("keyword", nargs="?", help="the keyword to act on (default for list and clean: all)")
    flags.declare_cache(parser)
    flags.declare_json(parser)


def execute(args: Namespace) -> None:
    from visdis.store import Store
    from visdis.types import Request

    store = Store(args.cache)
    keyword = None if args.keyword is None else Request(args.keyword).keyword
    if keyword and keyword not in (usage.keyword for usage in store.upkeep.usage()):
        raise VisdisError(f'The cache holds nothing for "{keyword}". `visdis cache` lists its keywords.')
    if args.action == "list":
        _list(store, keyword, as_json=args.json)
    else:
        _remove(store, keyword, forget=args.action == "forget", as_json=args.json)


def _list(store: "Store", keyword: str | None, *, as_json: bool) -> None:
    from rich.filesize import decimal

    from visdis.cli.console import show, show_json, show_table

    usages = [usage for usage in store.upkeep.usage() if keyword in (None, usage.keyword)]
    if as_json:
        show_json({"folder": str(store.folder), "bytes": store.upkeep.size(), "keywords": list(map(vars, usages))})
        return
    show(f"{store.folder} takes {decimal(store.upkeep.size())}.")
    rows = []
    for usage in usages:
        sizes = decimal(usage.recomputable), decimal(usage.kept)
        rows.append((usage.keyword, *sizes, usage.searches, usage.corrections))
    if rows:
        show_table(("Keyword", "Recomputable", "Searches and pictures", "Searches", "Corrections"), rows)


def _remove(store: "Store", keyword: str | None, *, forget: bool, as_json: bool) -> None:
    from rich.filesize import decimal

    from visdis.cli.console import show, show_json

    before = store.upkeep.size()
    if not forget:
        store.upkeep.clean(keyword)
    elif keyword:
        store.upkeep.forget(keyword)
    else:
        raise VisdisError("Name the keyword to forget. To start afresh, delete the cache folder.")
    after = store.upkeep.size()
    freed = max(before - after, 0)
    if as_json:
        show_json({"folder": str(store.folder), "bytes": after, "freed": freed})
    else:
        show(f"Freed {decimal(freed)}. The cache now takes {decimal(after)}.")
