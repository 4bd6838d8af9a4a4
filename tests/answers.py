"""A memo of the real models' answers, with one file for each picture or phrase.

Many tests give the same inputs to a new cache, and the answers do not change. The files lie in the folder that
VISDIS_TEST_ANSWERS names, so that all the processes of a test run share them.
"""

import os
import pickle
from hashlib import sha256
from pathlib import Path

import numpy as np

from visdis.atomic import replacing
from visdis.encoders.pictures import BackboneEncoder
from visdis.encoders.siglip import SiglipText
from visdis.model.features import Features

REAL_ENCODE = {BackboneEncoder: BackboneEncoder.encode, SiglipText: SiglipText.encode}
_BATCH_SIZE = 16


def remember_answers(set_attribute=setattr):
    """Make both encoders of this process compute each input only once."""
    set_attribute(BackboneEncoder, "encode", _encode_pictures)
    set_attribute(SiglipText, "encode", _encode_phrases)


def _encode_pictures(encoder, images):
    def compute(batch):
        features = REAL_ENCODE[BackboneEncoder](encoder, batch)
        rows = [slice(row, row + 1) for row in range(len(batch))]
        return [Features(features.whole[row], features.thumbnail[row], features.patches[row]) for row in rows]

    keys = [f"{encoder.key} {image.size}".encode() + image.tobytes() for image in images]
    return Features.join(_answers(compute, images, keys))


def _encode_phrases(encoder, phrases):
    def compute(batch):
        return np.split(REAL_ENCODE[SiglipText](encoder, batch), len(batch))

    keys = [phrase.encode() for phrase in phrases]
    return np.concatenate(_answers(compute, phrases, keys))


def _answers(compute, inputs, keys):
    """Return the answer to each input. Those that have no file yet are computed in batches."""
    folder = Path(os.environ["VISDIS_TEST_ANSWERS"])
    files = [folder / sha256(key).hexdigest() for key in keys]
    input_by_file = dict(zip(files, inputs, strict=True))
    missing = list(input_by_file)
    while missing := [file for file in missing if not file.exists()]:
        batch = missing[:_BATCH_SIZE]
        for file, answer in zip(batch, compute([input_by_file[file] for file in batch]), strict=True):
            with replacing(file) as temporary:
                temporary.write_bytes(pickle.dumps(answer))
    return [pickle.loads(file.read_bytes()) for file in files]
