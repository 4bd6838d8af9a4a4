"""Copies among a keyword's results and its queries' pictures."""

import numpy as np
import pytest

from tests.pipeline.results import run
from visdis.corpus import copies, text


@pytest.mark.parametrize("sampled", [slice(None), slice(1, None)], ids=["both sampled", "only the later sampled"])
def test_two_results_that_a_querys_picture_shows_to_be_copies_count_once(pipeline, table, monkeypatch, sampled):
    usual = run(pipeline, table).analysis
    result_count = len(usual.corpus.results)
    copies_among = copies.copies_among

    def joining_the_first_two(ids, *arguments):
        """As if they were two crops of a picture that only a query returns."""
        firsts = copies_among(ids, *arguments)
        return np.where(firsts == 1, 0, firsts) if len(ids) > len(usual.results) else firsts

    monkeypatch.setattr(copies, "copies_among", joining_the_first_two)
    monkeypatch.setattr(copies, "remembered", lambda store, snapshot, key, compute: compute())
    monkeypatch.setattr(text, "spread", lambda rows: rows[sampled])
    monkeypatch.setattr("visdis.corpus.builder.read_text_evidence", text.read_text_evidence.__wrapped__)
    result = run(pipeline, table)

    corpus = result.analysis.corpus
    assert len(corpus.results) == result_count - 1
    assert len(set(corpus.sample)) == len(corpus.sample) and np.isfinite(corpus.sample_semantic).all()
    assert sorted(result.names) == ["grid shape", "ring shape", "stripe shape"]
