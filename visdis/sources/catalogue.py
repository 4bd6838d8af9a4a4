"""Opens the picture source that the user named."""

from visdis.environment import typed_path
from visdis.errors import VisdisError
from visdis.sources import web
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.files.collection import Collected
from visdis.sources.files.local import open_local
from visdis.sources.files.sample import SAMPLE, Sample

NAMES = (SAMPLE, *web.NAMES)
SUGGESTED = ("jaguar", "bass", "crane", "mouse", "seal", "bat")  # to try on Commons. The method never reads them


def open_source(spec: str, options: SourceOptions) -> PictureSource:
    """Open a source by its name or its path. A name wins, so write ./sample for a folder of that name."""
    if spec in options.own_sources:
        own = options.own_sources[spec]
        if isinstance(own, Collected):
            return own.with_options(options)
        return own
    if spec.lower() == SAMPLE:
        return Sample(options)
    if web.is_web(spec.lower()):
        return web.open_web(spec.lower(), options)
    try:
        return open_local(typed_path(spec), options)
    except VisdisError as error:
        if spec.isalpha():
            raise VisdisError(f"There is no source {spec!r}. Give a path, or one of {', '.join(NAMES)}.") from error
        raise
