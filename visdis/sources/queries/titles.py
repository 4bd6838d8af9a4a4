"""Candidates from the titles and tags of the keyword's own results."""

from collections.abc import Sequence

from visdis.sources.queries.mining import mine
from visdis.types import Candidate, Hit


class ResultTitles:
    """Proposes the keyword with each word that stands beside it in a title or a tag."""

    name = "result titles"

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        return mine(keyword, [hit.title for hit in results], self.name)
