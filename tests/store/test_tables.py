import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from visdis.errors import VisdisError
from visdis.model.features import Features, Patches
from visdis.store import Store
from visdis.store.searches import Fetch
from visdis.types import Candidate, Correction, Edit, Hit, Page

pytestmark = pytest.mark.reopens_store


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def page(name, cursor=None):
    return Page((Hit(name, name, title=name),), cursor)


@settings(derandomize=True, deadline=None, max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(min_size=1) | st.sampled_from(["'; DROP TABLE pages; --", "$1 ?", "a\0b", "007"]))
def test_any_text_comes_back_as_it_went_in(store, text):
    snapshot = store.searches.snapshot(text, text, "", again=True)
    fetch, candidates = Fetch(text, text, reason=text), [Candidate(text, 1.5, (text,), (text,), entry_rank=2)]
    store.searches.add_pages(snapshot.id, [(text, 0, page(text, text))])
    store.searches.add_discovery(snapshot.id, text, candidates)
    store.searches.add_fetches(snapshot.id, [fetch])
    store.history.correct(text, text, [Correction(Edit.RENAME, text, text)])
    assert store.searches.snapshots(text)[0] == snapshot
    assert store.searches.pages(snapshot.id) == {text: [page(text, text)]}
    assert store.searches.discoveries(snapshot.id) == {text: candidates}
    assert store.searches.fetches(snapshot.id, {text: text}) == {text: (fetch, False)}
    assert store.history.corrections(text, text)[-1].value == text


def test_a_snapshot_lasts_until_its_source_changes_or_the_user_asks(store):
    versions = [("v1", False), ("v1", False), ("v2", False), ("v2", True), ("v2", False)]
    a, b, c, d, e = (store.searches.snapshot("s", "bass", version, again=again) for version, again in versions)
    assert a.id == b.id < c.id < d.id == e.id
    assert store.searches.snapshots() == []


def test_the_first_process_to_store_a_page_wins(store):
    store.searches.add_pages(1, [("bass", 0, page("first", "1"))])
    store.searches.add_pages(1, [("bass", 1, page("next")), ("bass", 0, page("second", "1"))])
    assert store.searches.pages(1) == {"bass": [page("first", "1"), page("next")]}
    assert store.searches.pages(2) == {}


def test_snapshots_share_pictures_but_not_failures_or_changed_files(store):
    store.searches.add_fetches(1, [Fetch("url", "", "a"), Fetch("file", "old", "b"), Fetch("bad", "", reason="404")])
    assert store.searches.fetches(2, {"url": None, "file": "new", "bad": None}).keys() == {"url"}


def test_features_come_back_exactly_in_the_order_asked_and_by_model(store):
    rng = np.random.default_rng(0)
    whole, thumbnails = rng.random((3, 8)).astype(np.float16), rng.integers(0, 256, (3, 256), dtype=np.uint8)
    features = Features(whole, thumbnails, Patches.compress(rng.random((3, 9, 8), dtype=np.float32)))
    store.computed.add_features("model", ["a", "b", "c"], features)
    assert np.array_equal(store.computed.patches("model", ["c", "a", "c"]).basis, features.patches.basis[[2, 0, 2]])
    assert all(map(np.array_equal, store.computed.vectors("model", ["b"])["b"], (whole[1], thumbnails[1])))
    assert store.computed.vectors("other", ["a"]) == {}
    with pytest.raises(VisdisError, match="Run it again"):
        store.computed.patches("model", ["a", "gone"])


def test_corrections_belong_to_one_keyword_and_source_and_undo_one_at_a_time(store):
    store.history.correct("s", "bass", [Correction(Edit.FORCE, target) for target in "abc"])
    store.history.undo(store.history.corrections("s", "bass")[1])
    assert [correction.target for correction in store.history.corrections("s", "bass")] == ["a", "c"]
    assert store.history.corrections("s", "bow") == store.history.corrections("t", "bass") == ()
