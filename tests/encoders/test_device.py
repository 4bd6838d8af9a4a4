import pytest
import torch

from visdis.encoders import device
from visdis.errors import VisdisError

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine on which CUDA fails")


@pytest.fixture(autouse=True)
def _card_without_kernels(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    device._choose_device.cache_clear()
    yield
    device._choose_device.cache_clear()


def test_a_gpu_that_cannot_compute_gives_way_to_the_cpu_with_a_warning():
    assert device.best_device().type == "cpu"
    assert "cuda cannot be used" in device.device_warning()


def test_one_that_the_user_chose_is_an_error(monkeypatch):
    monkeypatch.setenv("VISDIS_DEVICE", "cuda")
    with pytest.raises(VisdisError, match="--device cpu"):
        device.best_device()


def test_a_cpu_build_beside_an_nvidia_card_is_said(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: None)
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(device.shutil, "which", lambda tool: tool)
    assert "CPU only" in device.device_warning()
    monkeypatch.setenv("VISDIS_DEVICE", "cpu")
    assert not device.device_warning()
