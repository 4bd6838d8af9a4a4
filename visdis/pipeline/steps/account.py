"""Says in one line each what the user's steering did: what they added, ruled out, filtered and answered."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from visdis.corpus.features import FeatureStore
from visdis.model import unwanted
from visdis.model.arrays import Rows
from visdis.model.matches import QueryStatus, no_rows
from visdis.pipeline.steps.clean import predict
from visdis.pipeline.steps.explain import listed
from visdis.pipeline.steps.filters import LEAST_SIZE, PHOTOS_ONLY
from visdis.types import Query, QueryAnalysis, Result
from visdis.types.classifier import RULED_OUT


def account(features: FeatureStore, result: Result, answered: Collection[str]) -> tuple[str, ...]:
    """Return a sentence on each thing that the user steered by. `answered` holds the ids of their answers' pictures."""
    return (*_added(result), *_ruled_out(features, result), *_filtered(result), *_taught(features, result, answered))


def _added(result: Result) -> Iterator[str]:
    """Yield where each added sense's pictures came from."""
    sense_by_query: dict[str, str | None] = {}
    for outcome in result.selection.outcomes:
        query = outcome.query
        if outcome.status != QueryStatus.REPLACED:
            sense_by_query[query.text] = outcome.sense
        else:  # the name of a group is a guess, which the user may never have seen
            sense_by_query[query.text] = "a group of results" if query.is_group else query.text
    added = [query for query in result.analysis.top if query.is_added]
    for sense in result.senses:
        queries = [query for query in added if sense_by_query[query.text] == sense.name]
        if queries:
            kept = {member.picture.id for member in sense.kept}
            yield _what_it_took(sense.name, queries, kept, sense_by_query)


def _what_it_took(name: str, queries: list[Query], kept: set[str], sense_by_query: Mapping[str, str | None]) -> str:
    former_query_by_id: dict[str, str] = {}
    for query in queries:
        former_query_by_id.update(query.taken_from)
    counts: Counter[str] = Counter()
    for id, text in former_query_by_id.items():
        if id in kept:
            former_sense = sense_by_query.get(text) or "no other sense"
            counts[former_sense] += 1

    taken = _counted(counts) if counts else "no further picture"
    sentence = f"“{name}” took {taken}."
    dropped = len(former_query_by_id.keys() - kept)
    if dropped:
        sentence += f" It matched {dropped} more, which cleaning dropped."
    return sentence


def _ruled_out(features: FeatureStore, result: Result) -> Iterator[str]:
    """Yield how many pictures each ruled-out thing removed from each sense."""
    things = result.analysis.corpus.ruled_out
    if not things:
        return
    counts: list[Counter[str]] = [Counter() for _ in things]
    emptied: list[list[str]] = [[] for _ in things]
    refused = {each.picture.id for each in result.results if each.barred == RULED_OUT and not each.sense}
    not_refused = {each.picture.id for each in result.results} - refused
    for bag in result.selection.ruled_out:
        ids = {picture.id for picture in bag.pictures}
        cause = np.bincount(_causes(features, result.analysis, ids)).argmax()
        counts[cause][bag.name] = len(ids - not_refused)
        emptied[cause].append(bag.name)
        refused -= ids
    for sense in result.senses:
        ids = {member.picture.id for member in sense.members if member.reason == RULED_OUT}
        for cause in _causes(features, result.analysis, ids):
            counts[cause][sense.name] += 1
        refused -= ids
    for cause in _causes(features, result.analysis, refused):
        counts[cause]["the other results"] += 1

    for thing, own_counts, names in zip(things, counts, emptied, strict=True):
        if not own_counts:
            yield f"Ruling out “{thing.name}” removed nothing, as it matches no picture of any sense."
            continue
        sentences = [f"Ruling out “{thing.name}” removed {_counted(own_counts)}."]
        for name in names:
            sentences.append(f"{name} is no longer a sense.")
        yield " ".join(sentences)


def _causes(features: FeatureStore, analysis: QueryAnalysis, refused: Collection[str]) -> Rows:
    """Return, for each of some pictures that were refused, which ruled-out thing it shows."""
    ids = sorted(refused)
    if not ids:
        return no_rows()
    rows = [analysis.index.row[id] for id in ids]
    visual = analysis.corpus.visual[rows]
    if not (analysis.siglip and analysis.siglip.words):
        return unwanted.likeliest_causes(analysis.corpus, {}, visual, None)
    embeddings = features.siglip_embeddings(ids)
    semantic = np.array([embeddings[id] for id in ids])
    return unwanted.likeliest_causes(analysis.corpus, analysis.siglip.words, visual, semantic)


def _filtered(result: Result) -> Iterator[str]:
    """Yield how many pictures each filter dropped from each sense."""
    params = result.request.params
    if params.photos_only == "on":
        yield _what_it_dropped(PHOTOS_ONLY, result)
    if params.min_size:
        yield _what_it_dropped(LEAST_SIZE, result)


def _what_it_dropped(filter_name: str, result: Result) -> str:
    counts: Counter[str] = Counter()
    for sense in result.senses:
        for member in sense.members:
            if member.reason.startswith(filter_name):
                counts[sense.name] += 1
    dropped = _counted(counts) if counts else "nothing"
    return f"The filter “{filter_name}” dropped {dropped}."


def _taught(features: FeatureStore, result: Result, answered: Collection[str]) -> Iterator[str]:
    """Yield how many other results the user's answers moved."""
    classifier = result.classifier
    if not classifier or "taught" not in classifier.weights:
        return
    weights = dict(classifier.weights)
    del weights["taught"]
    before = predict(features, result.analysis, replace(classifier, weights=weights), result.analysis.results)
    others = (prediction for prediction in result.results if prediction.picture.id not in answered)
    moved = sum(prediction.sense != before[prediction.picture.id].sense for prediction in others)
    yield f"Your choice of {_pictures(len(answered))} moved {moved or 'none'} of the other results."


def _counted(counts: Counter[str]) -> str:
    """Return counts by sense as "31 pictures from computer mouse and 2 from mouse (animal)"."""
    (first_name, first_count), *others = counts.most_common()
    parts = [f"{_pictures(first_count)} from {first_name}"]
    for name, count in others:
        parts.append(f"{count} from {name}")
    return listed(parts) if others else parts[0]


def _pictures(count: int) -> str:
    return "1 picture" if count == 1 else f"{count} pictures"
