"""Clean: each picture of a bag is kept, or dropped with a reason."""

from collections.abc import Mapping, Sequence

from visdis.method.saliency import WHOLE
from visdis.model import Bag, Member, Picture, Sense, Verdict

KEPT_BY_USER = "you kept it"
DROPPED_BY_USER = "you dropped it"


def clean(
    bags: Sequence[Bag], verdicts: Mapping[str, Verdict], row: Mapping[str, int], placed: Mapping[str, str | None]
) -> tuple[Sense, ...]:
    """`verdicts`, `row` (shared by near duplicates) and `placed` (the user's word) are all by picture id."""
    # A picture that the user placed speaks for its near duplicates too.
    chosen = {row[id]: id for id in placed if id in row}
    kept: dict[int, Picture] = {}
    senses = []
    for place, bag in enumerate(bags):
        members = []
        for picture in bag.pictures:
            verdict, at = verdicts[picture.id], row[picture.id]
            if at in kept and (verdict.sense == bag.name or at in chosen):
                fault = f"duplicate of {kept[at].hit.file}"
            elif at in chosen:
                fault = _users_fault(placed[chosen[at]], bag)
            else:
                fault = _fault(verdict, bag)
            if not fault:
                kept[at] = picture
            reason = fault or (KEPT_BY_USER if at in chosen else "")
            members.append(Member(picture, not fault, reason, verdict.scores[place], verdict.box or WHOLE))
        members.sort(key=lambda member: -member.score)
        senses.append(Sense(bag.name, bag.query, bag.aliases, tuple(members)))
    return tuple(senses)


def _users_fault(home: str | None, bag: Bag) -> str:
    if home is None:
        return DROPPED_BY_USER
    return "" if home == bag.name else f"you moved it to {home}"


def _fault(verdict: Verdict, bag: Bag) -> str:
    if verdict.sense is None:
        return "unlike every sense"
    return "" if verdict.sense == bag.name else f"looks like {verdict.sense}"
