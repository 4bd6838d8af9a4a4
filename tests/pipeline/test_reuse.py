"""Measure once, decide many times."""

from dataclasses import replace

import pytest

from tests.pipeline.results import SHAPES, content, kinds_kept, members, run
from tests.shapes import png, searches, write_results
from visdis.encoders.pictures import backbone_encoder
from visdis.errors import VisdisError
from visdis.pipeline.workspace import local_hits, open_pipeline
from visdis.store.database import transaction


def steps_stored(pipeline):
    with transaction(pipeline.store.database) as db:
        return db.execute("SELECT count(*) FROM steps").fetchall()[0][0]


def test_a_repeated_run_and_a_moved_threshold_compute_nothing(pipeline, shape, embedded):
    first, stored = pipeline.run(shape), steps_stored(pipeline)
    assert pipeline.run(shape).as_json() == first.as_json()
    assert pipeline.run(shape.but(alpha=0.62, beta=40, strictness=0.4)).names == SHAPES
    assert steps_stored(pipeline) == stored
    assert pipeline.run(shape.but(probes=3)).names == SHAPES
    assert not embedded


def test_moving_n_or_the_probes_does_not_score_the_results_again(pipeline, shape):
    first = pipeline.analyse(shape).corpus.phrase_scores
    assert pipeline.analyse(shape.but(top_n=2, probes=9)).corpus.phrase_scores is first
    assert len(pipeline.analyse(shape.but(results=20)).corpus.phrase_scores) == 20 < len(first)


def test_new_senses_retrain_the_heads_without_the_backbone(pipeline, table, embedded):
    stored = steps_stored(pipeline)
    assert len(run(pipeline, table, senses=["round shape", "grid shape"]).senses) == 2
    assert steps_stored(pipeline) > stored
    assert not embedded


def test_the_same_seed_gives_the_same_output(pipeline, shape):
    first = pipeline.run(shape)
    with transaction(pipeline.store.database) as db:
        db.execute("DELETE FROM steps")
    assert pipeline.run(shape).as_json() == first.as_json()
    other = pipeline.run(shape.but(seed=1))
    assert (other.classifier.weights["dmil"] != first.classifier.weights["dmil"]).any()
    assert content(other) == content(first)


def test_a_changed_a_deleted_and_a_restored_file_are_noticed(pipeline, own_table, embedded):
    changed, deleted = (own_table.parent / f"images/ring-{number}.png" for number in (10, 11))
    assert members(run(pipeline, own_table), "ring shape")["ring-10"].kept
    changed.write_bytes(png("grid", 80))
    deleted.unlink()
    result = run(pipeline, own_table)
    assert members(result, "ring shape")["ring-10"].reason == "looks like grid shape"
    assert [each.file for each in result.skipped] == ["images/ring-11.png"]
    deleted.write_bytes(png("ring", 11))
    assert run(pipeline, own_table).skipped == ()
    assert len(embedded) == 1


def test_a_changed_table_starts_a_snapshot_and_the_old_one_still_reads(pipeline, own_table):
    old = run(pipeline, own_table)
    new = run(pipeline, write_results(own_table, searches(("ring", "stripe", "dot"))))
    assert set(kinds_kept(new)) == {"ring shape", "stripe shape", "dot shape"}
    (own_table.parent / "images/grid-10.png").unlink()
    assert pipeline.run(replace(old.request, snapshot=old.analysis.snapshot.id)).as_json() == old.as_json()
    with pytest.raises(VisdisError, match="no stored search 999"):
        pipeline.run(replace(old.request, snapshot=999))


def test_an_old_snapshot_classifies_a_file_as_it_is_now(pipeline, shape, tmp_path):
    old = pipeline.run(replace(shape, snapshot=pipeline.run(shape).analysis.snapshot.id))
    for kind in ("ring", "grid"):
        (tmp_path / "new.png").write_bytes(png(kind, 0))
        assert pipeline.classify(old, local_hits([tmp_path / "new.png"]))[0][0].sense == f"{kind} shape"


def test_a_cancelled_run_keeps_what_it_embedded(tmp_path, table, embedded):
    def cancel(step, done, total):
        if len(embedded) >= 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(open_pipeline(tmp_path, cancel), table)
    assert len(open_pipeline(tmp_path).store.computed.embedded(backbone_encoder("dinov2-small").key)) == len(embedded)
