"""Tries one web service for real, so that a user can tell whether it works from where they are."""

from visdis.errors import BadPicture, VisdisError
from visdis.sources.base import PictureSource, QuerySource, SourceOptions
from visdis.sources.queries.ngram_viewer import NgramViewer
from visdis.sources.queries.wikipedia import Wikipedia
from visdis.sources.web import NAMES, is_web, open_web
from visdis.sources.web.download import download

_QUERY_SOURCES: dict[str, QuerySource] = {"ngrams": NgramViewer(), "wikipedia": Wikipedia()}
CHECKABLE = (*NAMES, *_QUERY_SOURCES)

_KEYWORD = "bass"  # any word would do that every service knows well
_MAX_PICTURE_BYTES = 50 * 2**20
_MAX_LINKS_TRIED = 3  # one dead link says nothing about the service


def check(name: str, options: SourceOptions) -> str:
    """Try a service, and return one line on what it gave. Raise VisdisError if it does not work."""
    if name in _QUERY_SOURCES:
        return _check_query_source(_QUERY_SOURCES[name])
    if is_web(name):
        return _check_picture_source(open_web(name, options), options)
    raise VisdisError(f'There is no service named "{name}". Choose from {", ".join(CHECKABLE)}.')


def _check_query_source(source: QuerySource) -> str:
    candidates = source.candidates(_KEYWORD, ())
    if not candidates:
        raise VisdisError(f'{source.name} answered, but with no queries for "{_KEYWORD}". Its API may have changed.')
    return f'{len(candidates)} queries for "{_KEYWORD}", led by "{candidates[0].query}"'


def _check_picture_source(source: PictureSource, options: SourceOptions) -> str:
    hits = source.search(_KEYWORD, _KEYWORD).hits
    if not hits:
        raise VisdisError(f'{source.name} answered, but with no pictures for "{_KEYWORD}". Its API may have changed.')
    licensed = sum(bool(hit.licence) for hit in hits)
    found = f'{len(hits)} results for "{_KEYWORD}", {licensed} with a licence'
    for hit in hits[:_MAX_LINKS_TRIED]:
        ((_, data),) = download([hit.location], allow_private=options.allow_private, max_bytes=_MAX_PICTURE_BYTES)
        if isinstance(data, bytes) and not _is_empty_or_html(data):
            return f"{found}; downloaded one ({len(data):,} bytes)"
    reason = data if isinstance(data, BadPicture) else "not a picture"
    raise VisdisError(f"{source.name} gave {found}, but the download failed: {reason}.")


def _is_empty_or_html(data: bytes) -> bool:
    return data.lstrip()[:1] in (b"", b"<")
