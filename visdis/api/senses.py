"""Finds a keyword's visual senses."""

import os
from collections.abc import Iterable
from typing import Any

from visdis.api.disambiguation import Disambiguation
from visdis.api.inputs import as_definitions, with_source
from visdis.environment import typed_path
from visdis.pipeline.workspace import StrPath, make_request, open_pipeline


def run(
    keyword: str,
    source: Any = "sample",
    *,
    senses: Iterable[str] = (),
    queries: Iterable[str] = (),
    add: Any = (),
    not_: Any = (),
    labels: StrPath | None = None,
    preset: str | None = None,
    cache: StrPath | None = None,
    allow_private: bool = False,
    reusable_only: bool = False,
    ngrams: Iterable[StrPath] = (),
    lexicon: StrPath | Iterable[StrPath] = (),
    llm: str | None = None,
    llm_model: str | None = None,
    layout: str = "auto",
    **params: Any,
) -> Disambiguation:
    """Find the visual senses of a keyword.

    Parameters
    ----------
    keyword : str
    source : str, path or pictures, default "sample"
        A folder, a table, an archive or a pack, or one of sample, commons, openverse, flickr, google and bing. Or
        pictures in memory: a list, a dict from queries to lists, a DataFrame or a datasets.Dataset.
    senses : iterable of str
        Queries to take as the senses, in place of finding them.
    queries : iterable of str
        Candidate queries of your own.
    add : str, iterable of str, or mapping
        More senses, beside those found: words, or a mapping from each name to its words, folder or pictures.
    not_ : str, path, pictures, or an iterable of those
        What belongs to no sense, in words or by examples.
    labels : path, optional
        Labelled pictures, which give `aca`. Those among the results are cross-validated, and the others held out.
    preset : {"default", "quick", "literal", "paper"}, optional
        A web source starts with "quick", and any other with "default".
    cache : path, optional
        The cache folder.
    allow_private : bool
        Download from private and loopback addresses too.
    reusable_only : bool
        Take only web pictures whose licence allows reuse.
    ngrams : iterable of paths
        Google Books exports to find candidates in.
    lexicon : path or iterable of paths
        Lexicon entries of your own, each of which replaces the shipped entry of its word.
    llm : str, optional
        The URL of an OpenAI-compatible server, which is sent a keyword that has no entry and writes one. Its key, if
        it needs one, is read from VISDIS_LLM_KEY.
    llm_model : str, optional
        The model that `llm` asks.
    layout : {"auto", "queries", "captions", "pictures"}
        How to read your own pictures.
    **params
        The parameters of `visdis run`, such as `alpha=0.7`, `photos_only=True` or `min_size=300`.

    Returns
    -------
    Disambiguation

    Raises
    ------
    VisdisError
        If the input is wrong, or a file, service or model cannot be used.

    Examples
    --------
    >>> import visdis
    >>> found = visdis.run("bow")
    >>> sorted(found.senses["sense"])
    ['archery bow', 'bow tie']
    >>> found.complete
    True
    """
    lexicon_files = [lexicon] if isinstance(lexicon, str | os.PathLike) else lexicon
    pipeline = open_pipeline(
        cache,
        layout=layout,
        allow_private=allow_private,
        reusable_only=reusable_only,
        ngram_files=tuple(map(typed_path, ngrams)),
        lexicon_files=tuple(map(typed_path, lexicon_files)),
        llm_url=llm or "",
        llm_model=llm_model or "",
    )
    pipeline, source = with_source(pipeline, source)
    if isinstance(senses, str):
        senses = senses.split(",")
    if isinstance(queries, str):
        queries = queries.split(",")
    params["add"] = as_definitions(add, pipeline.store.uploads)
    params["not_"] = as_definitions(not_, pipeline.store.uploads, default_name="unwanted")
    request = make_request(
        pipeline, keyword, source, preset=preset, senses=senses, queries=queries, labels=labels, **params
    )
    return Disambiguation(pipeline, pipeline.run(request))
