"""Names the selected senses, and the parts that they split into."""

from collections.abc import Collection, Sequence
from itertools import chain

from visdis.model.junk import MAX_BETTER_NOUNS, better_nouns
from visdis.model.naming import matched_positions, sense_names
from visdis.model.weights import fitted
from visdis.pipeline.steps.analyse import as_group_name
from visdis.pipeline.steps.caching import cached_per_analysis
from visdis.sources.queries.mining import canonical
from visdis.types import QueryAnalysis

MAX_OTHER_NAMES = 5  # that are offered for a sense


def fitting_names(
    analysis: QueryAnalysis,
    own: Sequence[int],
    others: Sequence[Sequence[int]],
    insisted: Collection[str] = (),
    misleading: Collection[int] = (),
) -> list[str]:
    """Return names for a sense, the best first. The numbers are indices into `analysis.top`.

    Parameters
    ----------
    analysis : QueryAnalysis
    own : sequence of int
        The sense's queries.
    others : sequence of sequences of int
        Those of each other sense.
    insisted : collection of str
        The canonical forms of the queries that the user made senses, which keep their names.
    misleading : collection of int
        The queries for which the source mostly returns something else. They name no sense.
    """
    ranked = _ranked_names(analysis, tuple(own), tuple(map(tuple, others)))
    texts = [analysis.top[index].text for index in own]
    barred = set()
    for index in chain(misleading, *others):
        if not analysis.top[index].is_group:
            barred.add(analysis.top[index].text)
    names = [text for text in texts if canonical(text) in insisted]
    names += [name for name in ranked if name not in barred]
    names += sorted(texts, key=lambda text: text in barred)
    return list(dict.fromkeys(names))


@cached_per_analysis(maxsize=256)  # most values of α give the same senses, and naming is most of a selection's time
def _ranked_names(analysis: QueryAnalysis, own: Sequence[int], others: Sequence[Sequence[int]]) -> list[str]:
    corpus = analysis.corpus
    members = [analysis.matches[index] for index in own]
    rivals = []
    for other in others:
        rivals.append(matched_positions([analysis.matches[index] for index in other]))
    names = sense_names(corpus, members, rivals, fitted(), len(others) + 2 * MAX_OTHER_NAMES)
    if not analysis.is_unknown_word or corpus.phrases is None:
        return names
    keyword = corpus.phrases.texts[0]
    group_names = [as_group_name(name, keyword) for name in names if name != keyword]
    # SigLIP may know a word that no lexicon has, such as the name of a new film.
    is_recognised = not others and better_nouns(corpus, matched_positions(members)) <= MAX_BETTER_NOUNS
    return [keyword, *group_names] if is_recognised else group_names
