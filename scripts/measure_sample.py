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
from visdis.packs.card import Models
from visdis.packs.measurements import Kind, add_patches, add_vectors
from visdis.params import Params
from visdis.pipeline.workspace import local_hits, make_request, open_pipeline
from visdis.sources.files.sample import FOLDER, MEASUREMENTS
from visdis.sources.queries.vocabulary import as_prompt

# The feature maps' int8 values are rounded to five bits, which halves the file and moves a box by less than a cell.
QUANTISATION_STEP = 8
MAX_LEVEL = 15
MIN_COLOUR_SATURATION = 12  # a picture's mean, out of 255


def to_five_bits(values: np.ndarray) -> np.ndarray:
    """Return int8 values rounded to multiples of the step, so that they compress better."""
    levels = np.rint(values / QUANTISATION_STEP).clip(-MAX_LEVEL, MAX_LEVEL)
    return (levels * QUANTISATION_STEP).astype(np.int8)


def is_coloured(file: Path) -> bool:
    """Return whether a picture has colours, and not only shades of grey."""
    with Image.open(file) as image:
        saturation = np.asarray(image.convert("HSV"))[..., 1]
    return bool(saturation.mean() > MIN_COLOUR_SATURATION)


def prompts_for(builder: CorpusBuilder) -> list[str]:
    """Return every text that SigLIP embeds in a run of one keyword."""
    assert builder.text
    prompts = [as_prompt(text) for text in builder.text.siglip.phrases.own_texts]
    for candidate in builder.candidates:
        prompts += prompts_of(candidate)
    return prompts


def main(cache: str | None = None) -> None:
    os.environ["VISDIS_PRECISION"] = "float"  # the models as their makers published them
    MEASUREMENTS.unlink(missing_ok=True)  # or else the runs below would read it
    pipeline = open_pipeline(cache)

    phrases: Arrays = {}
    for keyword in pipeline.source("sample").keywords():
        opened = pipeline.open(make_request(pipeline, keyword))
        prompts = prompts_for(CorpusBuilder(opened, discover_candidates(opened)))
        phrases.update(zip(prompts, opened.features.phrases(prompts), strict=True))

    # The last keyword's loader and features serve as well as any other's.
    features = opened.features
    pictures = opened.loader.load(local_hits([FOLDER / "pictures", FOLDER / "test"]), "Reading the sample")
    ids = [picture.id for picture in pictures]
    vectors = features.vectors(ids)
    _, patches = features.with_maps(ids)
    patches = replace(patches, mix=to_five_bits(patches.mix), basis=to_five_bits(patches.basis))
    tables = {
        Kind.WHOLE: {id: vectors[id][0] for id in ids},
        Kind.THUMBNAIL: {id: vectors[id][1] for id in ids},
        Kind.PHRASE: phrases,
        Kind.SIGLIP: features.siglip_embeddings(ids),
    }
    text_encoder = pipeline.encoders.text
    backbone_key = features.encoder(Params.backbone).key
    siglip_key = features.encoder(text_encoder.pictures).key
    coloured = []
    for picture in pictures:
        if is_coloured(Path(picture.hit.location)):
            coloured.append(Path(picture.hit.file).name)

    with new_archive(MEASUREMENTS) as writer:
        for row, id in enumerate(ids):
            add_patches(writer, id, patches[row : row + 1])
        writer.card.coloured = coloured
        add_vectors(writer, Models(Params.backbone, backbone_key, siglip_key, text_encoder.key), tables)


if __name__ == "__main__":
    main(*sys.argv[1:])
