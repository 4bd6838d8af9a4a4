"""Writes visdis/sample/measurements.zip: both models' embeddings of the sample, in the form that a pack holds it in.

python -m scripts.measure_sample [CACHE]

Run it when the sample, the vocabulary or a model's revision changes, and no more often: git keeps every copy.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from visdis.corpus.builder import CorpusBuilder
from visdis.corpus.gather import discover_candidates
from visdis.corpus.text import prompts_of
from visdis.model.arrays import Arrays
from visdis.packs.archive import new_archive
from visdis.packs.measurements import Kind, Models, add_patches, add_vectors
from visdis.params import Params
from visdis.pipeline.workspace import local_hits, make_request, open_pipeline
from visdis.sources.files.sample import FOLDER, MEASUREMENTS
from visdis.sources.queries.vocabulary import as_prompt

STEP = 8  # of the feature maps' int8. Five bits halve the file, and move a box by less than a cell


def coarse(values: np.ndarray) -> np.ndarray:
    return (np.rint(values / STEP).clip(-15, 15) * STEP).astype(np.int8)


def is_coloured(file: Path) -> bool:
    with Image.open(file) as image:
        return bool(np.asarray(image.convert("HSV"))[..., 1].mean() > 12)


def main(cache: str | None = None) -> None:
    os.environ["VISDIS_PRECISION"] = "float"  # the models as their makers published them
    MEASUREMENTS.unlink(missing_ok=True)
    pipeline = open_pipeline(cache)
    phrases: Arrays = {}
    for keyword in pipeline.source("sample").keywords():
        opened = pipeline.open(make_request(pipeline, keyword))
        builder = CorpusBuilder(opened, discover_candidates(opened))
        assert builder.text
        known = builder.text.siglip.phrases
        texts = [as_prompt(text) for text in known.texts[: len(known.own)]]
        texts += [prompt for candidate in builder.candidates for prompt in prompts_of(candidate)]
        phrases.update(zip(texts, opened.features.phrases(texts), strict=True))
    pictures = opened.loader.load(local_hits([FOLDER / "pictures", FOLDER / "test"]), "Reading the sample")
    ids, text = [picture.id for picture in pictures], pipeline.encoders.text
    vectors, patches = opened.features.vectors(ids), opened.features.with_maps(ids)[1]
    patches = replace(patches, mix=coarse(patches.mix), basis=coarse(patches.basis))
    tables = {kind: {id: vectors[id][part] for id in ids} for part, kind in enumerate((Kind.WHOLE, Kind.THUMBNAIL))}
    tables |= {Kind.PHRASE: phrases, Kind.SIGLIP: opened.features.siglip_embeddings(ids)}
    with new_archive(MEASUREMENTS) as writer:
        for row, id in enumerate(ids):
            add_patches(writer, id, patches[row : row + 1])
        writer.card["coloured"] = [Path(p.hit.file).name for p in pictures if is_coloured(Path(p.hit.location))]
        keys = (opened.features.encoder(name).key for name in (Params.backbone, text.pictures))
        add_vectors(writer, Models(Params.backbone, next(keys), next(keys), text.key), tables)


if __name__ == "__main__":
    main(*sys.argv[1:])
