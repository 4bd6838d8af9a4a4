"""The sample's shipped measurements, against what this machine's models make of the same files."""

import numpy as np
import pytest

from tests.pipeline.results import run
from visdis.packs.measurements import Kind
from visdis.pipeline.workspace import open_pipeline
from visdis.sources.files.sample import FOLDER, sample_measurements


@pytest.mark.slow
def test_a_fresh_computation_gives_the_same_senses_and_features(tmp_path):
    pipeline = open_pipeline(tmp_path)
    shipped, fresh = (run(pipeline, source, "bow") for source in ("sample", FOLDER / "captions.csv"))
    assert sorted(shipped.names) == sorted(fresh.names) == ["archery bow", "bow tie"]
    ids = [picture.id for picture in fresh.analysis.results]
    (old, old_patches), (new, new_patches) = (
        pipeline.features(each.request).with_maps(ids) for each in (shipped, fresh)
    )
    assert shipped.analysis.model != fresh.analysis.model
    assert (old * new).sum(axis=1).min() > 0.98
    maps = (patches.maps(old[:1]).reshape(len(ids), -1) for patches in (old_patches, new_patches))
    assert np.median([np.corrcoef(a, b)[0, 1] for a, b in zip(*maps, strict=True)]) > 0.95
    meanings = sample_measurements().table(Kind.SIGLIP)
    assert min(meanings[id] @ vector for id, vector in fresh.analysis.siglip.pictures.items()) > 0.97
