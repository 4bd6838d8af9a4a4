"""Writes visdis/sample/meanings.safetensors: SigLIP's vectors of the sample's pictures and of its keywords' phrases.

python scripts/measure_sample.py [CACHE]

Run it when the sample, the vocabulary or SigLIP's revision changes, and no more often: git keeps every copy.
"""

import json
import sys

import numpy as np
from safetensors.numpy import save_file

from visdis.method.arrays import Floats
from visdis.pipeline.discover import discover
from visdis.pipeline.workspace import local_hits, make_request, open_pipeline
from visdis.sources.files.sample import FOLDER
from visdis.sources.queries.vocabulary import lexicon, phrases_for


def main(cache: str | None = None) -> None:
    file = FOLDER / "meanings.safetensors"
    file.unlink(missing_ok=True)
    pipeline = open_pipeline(cache)
    vectors: dict[str, Floats] = {}
    for keyword in pipeline.source("sample").keywords():
        context = pipeline.context(make_request(pipeline, keyword))
        queries = [candidate.query for candidate in discover(context).candidates]
        found = [query for query, hits in context.search(queries, 3).items() if len(hits) == 3]
        phrases = [text for text in (*phrases_for(keyword).texts, *found) if text not in lexicon().nouns]
        vectors.update(zip(phrases, context.phrase_vectors(phrases), strict=True))
    hits = local_hits([FOLDER / "pictures", FOLDER / "test"])
    pictures = context.load(hits, "Reading the sample", backbone=pipeline.encoders.text.pictures, files=True)
    vectors |= context.meaning_vectors([picture.id for picture in pictures])
    about = {"encoder": pipeline.encoders.text.key, "keys": json.dumps(list(vectors))}
    save_file({"vectors": np.array(list(vectors.values()), np.float16)}, file, about)


if __name__ == "__main__":
    main(*sys.argv[1:])
