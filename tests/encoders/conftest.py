import pytest


@pytest.fixture(autouse=True)
def _models_compute_every_time(_models_see_each_input_once, monkeypatch):
    for encoder, encode in _models_see_each_input_once.items():
        monkeypatch.setattr(encoder, "encode", encode)
