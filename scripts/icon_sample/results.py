"""Labels the sample's search results from their captions, for fitting the weights. The labels are model-labelled.

The first pattern that fits counts. A result that none fits is the only one of its kind, or nearly, and so of no sense.
A sense goes by the words that would name it rightly.
"""

import re

from benchmarks.searches import UNSURE

RESULTS = {
    "glass": {
        "magnifying glass": r"magnif",
        "wine glass": r"wine",
        "cocktail martini": r"cocktail|martini|margarita",
        UNSURE: r"^glass$|champagne|coupe|tap|standpipe|beer|hurricane|tulip|balloon|cheers|empty|"
        r"mug|tea|coffee|glencairn|weizen|pilsner",
        "water tumbler drinking": r"tumbler|whiske?y|water|milk|pint|juice|soda|rocks|shot|lassi|chai|drink",
        "hourglass": r"hour|sand",
    },
    "ball": {
        UNSURE: r"^ball$|paddle|\bbat\b|racket|stick|person|man |hoop|rack|can$|cue|futsal|polo|busket|beach",
        "soccer football": r"soccer|futbol",
        "tennis ball": r"tennis ball|ball tennis",
        "cricket ball": r"cricket",
        "golf ball": r"golf",
        "bowling ball": r"bowling",
        "rugby football": r"rugby|football",
        "billiard pool": r"billiard|pool|eight",
        "basketball": r"basketball",
        "baseball": r"baseball",
        "volleyball": r"volley",
        "crystal ball": r"crystal",
        "disco mirror": r"disco|mirror",
        "confetti ball": r"confetti",
        "rice ball": r"rice",
    },
    "tree": {
        UNSURE: r"^tree$|beside|with|stump|trunk|tent|tree (x|check|alert|row|grove|planting|unspecified)|"
        r"dot|bottom|cypress",
        "palm tree": r"palm|coconut|banana",
        "christmas tree": r"christmas",
        "conifer pine evergreen": r"pine|evergreen|\bfir\b|conifer|spruce|snowy",
        "diagram data structure list": r"folder|list|view|diagram|file|binary|decision|structure|network|"
        r"dom|schema|flow|process|items",
        "deciduous broadleaved plant": r"deciduous|birch|oak|maple|lea[fv]|willow|acacia|autumn|"
        r"banyan|baobab|mango|orange|peach|plum|nut",
    },
    "card": {
        "credit card": r"credit|payment|debit|bank|visa",
        "id identity identification": r"\bid\b|identi|business|contact card|profile",
        "sim card": r"\bsim\b",
        "memory sd": r"\b(sd|memor[yi]|storage)\b",
        "playing poker": r"game|playing|poker|deck|diamond",
        "index file": r"index|card file",
        UNSURE: r"^card( \w+)?$|insurance|health|loyalty|gift|fare|smart|security|shield",
    },
    "wheel": {
        "ferris wheel": r"ferris|big wheel",
        "steering wheel": r"steering|racing",
        "ship helm": r"ship|helm|dharma",
        UNSURE: r"^wheel$|rim|t[iy]re|alloy|car wheel|colou?r|fortune|spin|roulette|zodiac|water",
    },
    "bow": {
        "tie ribbon knot": r"\btie|gift|hair",
        "archery weapon": r"arrow|archer|cupid",
        UNSURE: r"^bow$",
    },
    "plane": {
        "paper plane": r"paper|send",
        UNSURE: r"^plane$|ticket|user|truck|arhive|pin",
        "aeroplane airplane aircraft": r"^plane |airport|jet|cargo|electric|transport|wing|propeller|"
        r"small|travel|tow|pixel|off|land",
    },
    "mouse": {
        "pointer cursor": r"pointer|cursor",
        "animal rodent": r"face|animal|zodiac|\brat\b",
        "computer device": r"computer|wireless|scroll|left|right|button|middle|vertical|smart|minimal|devices",
        UNSURE: r"^mouse( (?!trap)\w+)?$|toy|keyboard",
    },
}


def sense_of_result(keyword: str, caption: str) -> str | None:
    return next((sense for sense, pattern in RESULTS[keyword].items() if re.search(pattern, caption)), None)
