import pytest

from tests.answers import REAL_ENCODE


@pytest.fixture(autouse=True)
def _models_compute_every_time(monkeypatch):
    for encoder, encode in REAL_ENCODE.items():
        monkeypatch.setattr(encoder, "encode", encode)
