"""The peer on real searches: zero-shot SigLIP, with visdis's nouns and none of its method.

Each picture takes the everyday category that fits it best, and a category with three pictures is a sense.
The arguments and the JSON are those of `visdis run`, so that the same scorer can call it.
"""

import argparse
import json
from collections import Counter
from collections.abc import Sequence

from visdis.pipeline.workspace import local_hits, make_request, open_pipeline
from visdis.sources.queries.vocabulary import lexicon


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("verb", choices=["run"])
    parser.add_argument("keyword")
    parser.add_argument("--source", required=True, help="a folder of pictures")
    args, _ = parser.parse_known_args(argv)

    pipeline, categories = open_pipeline(), lexicon().categories
    context = pipeline.context(make_request(pipeline, args.keyword, args.source))
    pictures, scores = context.scores(local_hits([args.source]), categories)
    names = [f"{args.keyword} ({categories[best]})" for best in scores.argmax(axis=1)]
    senses = [name for name, count in Counter(names).items() if count >= 3]
    results = [
        {"file": picture.hit.file, "sense": name if name in senses else None}
        for picture, name in zip(pictures, names, strict=True)
    ]
    print(json.dumps({"senses": [{"query": name} for name in senses], "results": results}))


if __name__ == "__main__":
    main()
