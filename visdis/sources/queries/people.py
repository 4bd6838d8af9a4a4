"""Tells from one of Wikipedia's short descriptions whether its article is about a real person."""

import re

# "(born 1963)", "(died 1802)" or "(1771–1803)", which Wikipedia asks for in the description of a biography.
_LIFE_DATES = re.compile(r"\b(born|died|fl\.) (c\. )?\d|\((c\. )?\d{3,4}\s?[–-]\s?(c\. )?\d{3,4}\)")
# The words after one of these only describe the head noun, as in "album by an American singer".
_AFTER_THE_HEAD = re.compile(r"[,;(]| (?:about|at|by|for|from|in|of|on|to|used|with) ")
_NO_INDIVIDUAL = re.compile(r"\b(fictional|character|mythical|legendary|who|that|which)\b")

# "Player", "driver", "model" and "host" also name devices, so they count only after a word that implies a person.
_OCCUPATION = re.compile(
    r"""\b(
        actor | actress | activist | architect | artist | athlete | author | bassist | bishop | boxer | broadcaster
        | businessman | businesswoman | celebrity | chef | coach | comedian | composer | cricketer | cyclist | dancer
        | designer | diplomat | director | dj | drummer | economist | emperor | engineer | entertainer | entrepreneur
        | explorer | filmmaker | footballer | golfer | guitarist | gymnast | historian | influencer | inventor
        | journalist | judge | king | lawyer | mathematician | musician | novelist | officer | painter | personality
        | philosopher | photographer | physician | physicist | pianist | playwright | poet | politician | presenter
        | president | priest | queen | rapper | saint | scientist | sculptor | senator | singer | soldier | songwriter
        | swimmer | wrestler | writer | youtuber
        | (\w+ball | soccer | hockey | tennis | rugby | union | league | chess | esports) \s player
        | (racing | rally) \s driver | fashion \s model | (television | radio | show) \s host
        | (record | film | music | television) \s producer
    )$""",
    re.VERBOSE,
)


def describes_a_person(description: str) -> bool:
    """Return whether a description gives the dates of a life, or has an occupation as its head noun."""
    description = description.lower()
    if _LIFE_DATES.search(description):
        return True
    if _NO_INDIVIDUAL.search(description):
        return False
    head_phrase = _AFTER_THE_HEAD.split(description)[0]
    return any(_OCCUPATION.search(part.strip()) for part in head_phrase.split(" and "))
