"""Index a folder of pictures once, so that any word can be searched in it."""

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import TYPE_CHECKING

from visdis.cli import flags
from visdis.cli.batch import MAX_WORKERS
from visdis.errors import VisdisError, needs_extra

if TYPE_CHECKING:
    from visdis.library.indexer import Indexed
    from visdis.pipeline.library import PictureFolder
    from visdis.progress import Progress


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("folder", help="the folder, or a table, shards or an archive of pictures")
    cluster = parser.add_mutually_exclusive_group()
    cluster.add_argument("--workers", metavar="N", type=int, help="embed on N Dask workers on this machine")
    cluster.add_argument("--scheduler", metavar="ADDRESS", help="embed on the Dask cluster at this address")
    flags.declare_cache(parser)
    flags.declare_layout(parser)
    flags.declare_machine(parser)


def execute(args: Namespace) -> None:
    from visdis.cli.console import progress_bar, show
    from visdis.cli.run import show_predictions
    from visdis.pipeline.library import PictureFolder
    from visdis.pipeline.workspace import open_pipeline

    if args.workers is not None and not 1 <= args.workers <= MAX_WORKERS:
        raise VisdisError(f"--workers must be from 1 to {MAX_WORKERS}.")
    with progress_bar() as progress:
        folder = PictureFolder(open_pipeline(args.cache, progress, layout=args.layout), args.folder)
        uses_cluster = args.workers or args.scheduler
        indexed = _build_on_cluster(args, folder, progress) if uses_cluster else folder.build_index()
    show(f"Pictures in the index of {folder.name}: {len(indexed.hits):,}")
    show_predictions([], folder.indexer.skipped)


def _build_on_cluster(args: Namespace, folder: "PictureFolder", progress: "Progress") -> "Indexed":
    try:
        from visdis.batch.cluster import connect
        from visdis.batch.indexing import index_on_cluster
    except ImportError as error:
        raise VisdisError(f"A cluster {needs_extra('cluster')}.") from error
    with connect(args.workers, args.scheduler) as client:
        return folder.build_index(partial(index_on_cluster, client, progress))
