"""A baseline for real searches: zero-shot SigLIP, with visdis's nouns and none of its method.

Each picture takes the everyday noun that fits it best, and a noun with three pictures is a sense.
The arguments and the JSON are those of `visdis run`, so that the same scorer can call it.
"""

import argparse
import json
from collections import Counter
from collections.abc import Sequence

import numpy as np

from visdis.pipeline.workspace import local_hits, make_request, open_pipeline
from visdis.sources.queries.vocabulary import vocabulary

MIN_ZIPF_FREQUENCY = 4.2  # once in 60,000 words
MIN_PICTURES_PER_SENSE = 3


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("verb", choices=["run"])
    parser.add_argument("keyword")
    parser.add_argument("--source", required=True, help="a folder of pictures")
    args, _ = parser.parse_known_args(argv)

    pipeline = open_pipeline()
    categories = []
    for noun, (kind, zipf) in vocabulary().nouns.items():
        if kind == "thing" and zipf >= MIN_ZIPF_FREQUENCY:
            categories.append(noun)
    opened = pipeline.open(make_request(pipeline, args.keyword, args.source))
    pictures = opened.loader.load(local_hits([args.source]), "Reading")
    ids = [picture.id for picture in pictures]
    embedding_by_id = opened.features.siglip_embeddings(ids)
    embeddings = np.array([embedding_by_id[id] for id in ids])
    phrases = opened.features.vocabulary(args.keyword)
    scores = embeddings @ np.array([phrases.noun(noun) for noun in categories]).T
    names = [f"{args.keyword} ({categories[best]})" for best in scores.argmax(axis=1)]
    senses = [name for name, count in Counter(names).items() if count >= MIN_PICTURES_PER_SENSE]
    results = []
    for picture, name in zip(pictures, names, strict=True):
        results.append({"file": picture.hit.file, "sense": name if name in senses else None})
    print(json.dumps({"senses": [{"query": name} for name in senses], "results": results}))


if __name__ == "__main__":
    main()
