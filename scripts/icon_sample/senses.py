"""The keywords, and the rules that label a test picture from its name. The labels are model-labelled."""

import re

from scripts.icon_sample.icons import Icon

# A badge or a stroke through the drawing hides the object, so such icons get no label.
OBSCURED = re.compile(r"\b(off|slash|ban|disabled?|remove)\b")

# keyword -> sense -> pattern, searched for in "caption (the set's category)". A bare "mouse" needs the category.
SENSES = {
    "mouse": {
        "computer mouse": r"^mouse \((UI|Material)|computer|wireless|scroll|left|right",
        "pointer": r"pointer|cursor",
        "animal": r"^mouse \(Emoji|face|animal|zodiac",
    },
    "glass": {
        "magnifying glass": r"^magnifying glass",
        "stemmed glass": r"wine|cocktail|martini|champagne",
        "tumbler": r"tumbler|whiske?y|glass (of )?(water|milk)|water glass|pint",
    },
    "ball": {
        "soccer ball": r"soccer|futbol",
        "tennis ball": r"^(tennis ball|ball tennis)",
        "crystal ball": r"crystal ball",
        "bowling ball": r"bowling ball|ball bowling",
    },
    "tree": {
        "palm tree": r"palm|coconut",
        "conifer": r"pine|evergreen|christmas|\bfir\b",
        "tree diagram": r"folder|list|view|diagram|file|binary|decision|structure|network",
    },
    "card": {
        "credit card": r"^credit card",
        "identity card": r"\bid card",
        "sim or memory card": r"\b(sim|sd|memory) card(?! chip)",
    },
    "wheel": {
        "ferris wheel": r"ferris",
        "steering wheel": r"steering",
    },
    "bow": {
        "tied bow": r"\btie",
        "archery bow": r"arrow|archer",
    },
    "plane": {
        "paper plane": r"paper plane|send plane",
        "aeroplane": r"^plane \(|take ?off|land|departure|arrival",
    },
}


def sense_of(keyword: str, icon: Icon) -> str | None:
    """Return the one sense whose rule fits, or None if the name is unclear."""
    name = f"{icon.caption} ({icon.set.category})"
    if not icon.mentions(keyword) or OBSCURED.search(name):
        return None
    fitting = [sense for sense, pattern in SENSES[keyword].items() if re.search(pattern, name)]
    return fitting[0] if len(fitting) == 1 else None
