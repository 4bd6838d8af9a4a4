"""The real pip, on a tiny project, against two indexes on loopback: the usual one, and one laid out like PyTorch's."""

import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from zipfile import ZipFile

import pytest

from scripts.install import obstacle

ROOT = Path(__file__).parents[1]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only there does the usual torch bring CUDA")
CPU_BUILD = {"torch-2.14.1+cpu", "torchvision-0.29.1+cpu", "setuptools-84.2.1", "visdis-1"}
BACKEND = """import shutil
def build_wheel(folder, *_, **__):
    return shutil.copy("visdis/visdis-1-py3-none-any.whl", folder).rpartition("/")[2]
build_editable = build_wheel
"""


def wheel(index, name, version, *needs):
    (index / name).mkdir(parents=True)
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nProvides-Extra: all\n"
    with ZipFile(index / name / f"{name}-{version}-py3-none-any.whl", "w") as file:
        info = f"{name}-{version}.dist-info"
        file.writestr(f"{info}/METADATA", metadata + "".join(f"Requires-Dist: {each}\n" for each in needs))
        file.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        file.writestr(f"{info}/RECORD", "")


@pytest.fixture
def indexes(tmp_path, monkeypatch):
    """Their address. The project is the working folder."""
    usual, cpu = tmp_path / "simple", tmp_path / "cpu"
    wheel(usual, "torch", "2.14.1", "setuptools>=77", "cuda")
    wheel(usual, "torchvision", "0.29.1", "torch")
    wheel(usual, "setuptools", "84.2.1")
    wheel(usual, "cuda", "13")
    wheel(cpu, "torch", "2.14.1+cpu", "setuptools>=77")
    wheel(cpu, "torchvision", "0.29.1+cpu", "torch")
    wheel(cpu, "setuptools", "78.1.0")
    wheel(tmp_path, "visdis", "1", "torch>=2.14", "torchvision")
    monkeypatch.chdir(tmp_path)
    Path("requirements.lock").write_text("cuda==13\nsetuptools==84.2.1\ntorch==2.14.1\ntorchvision==0.29.1\n")
    Path("pyproject.toml").write_text('[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]')
    Path("backend.py").write_text(BACKEND)
    Path("scripts").mkdir()
    shutil.copy(ROOT / "scripts/install.py", "scripts")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.startswith(("PIP_", "PYTHONPATH"))]:
            monkeypatch.delenv(name)
        pip = {"CONFIG_FILE": os.devnull, "INDEX_URL": f"{address}/simple", "DISABLE_PIP_VERSION_CHECK": "1"}
        for name, value in (pip | {"NO_CACHE_DIR": "1"}).items():
            monkeypatch.setenv(f"PIP_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield address
        server.shutdown()


def install(index):
    flags = ["--torch=cpu"] if Path("/dev/nvidiactl").exists() else []
    environment = os.environ | {"VISDIS_TORCH_INDEX": index, "PATH": ""}
    command = [sys.executable, "scripts/install.py", *flags]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def installed():
    return {path.stem for path in Path(".venv").glob("lib/*/site-packages/*.dist-info") if path.name[:4] != "pip-"}


@on_linux
@pytest.mark.slow
def test_without_a_gpu_the_script_and_the_dockerfile_take_the_cpu_build(indexes):
    install(f"{indexes}/cpu")
    assert installed() == CPU_BUILD
    commands = re.findall(r"^RUN (pip .*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    script = " && ".join(["pip uninstall --yes torch torchvision setuptools visdis", *commands])
    environment = os.environ | {"TORCH_INDEX": f"{indexes}/cpu", "PATH": str(Path(".venv/bin").absolute())}
    subprocess.run(script, shell=True, env=environment, check=True)
    assert installed() == CPU_BUILD


@on_linux
@pytest.mark.slow
def test_an_unusable_venv_is_replaced_and_without_that_index_the_usual_build_is_taken(indexes):
    """It starts from what a failed install under Python 3.15 leaves."""
    Path(".venv/bin").mkdir(parents=True)
    Path(".venv/bin/pip").touch(mode=0o755)
    Path(".venv/pyvenv.cfg").write_text("home = /usr/bin\nversion = 3.15.0\n")
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        assert "Going on with the usual" in install(f"http://127.0.0.1:{refusing.getsockname()[1]}/cpu")
    assert installed() == {"torch-2.14.1", "torchvision-0.29.1", "cuda-13", "setuptools-84.2.1", "visdis-1"}


@pytest.mark.parametrize(
    ("python", "build", "release", "said"),
    [
        ((3, 9), "macos-arm64", "15.1", "Python 3.11 to 3.14, and this is 3.9"),
        ((3, 15), "linux-x86_64", "2.36", "Python 3.11 to 3.14, and this is 3.15"),
        ((3, 12), "macos-x86_64", "15.1", "Intel Macs"),
        ((3, 12), "macos-arm64", "13.6.1", "macOS 14"),
        ((3, 12), "linux-x86_64", "2.17", "glibc 2.28"),
        ((3, 12), "linux-x86_64", "", "glibc 2.28"),
        ((3, 12), "win32", "", "win32"),
    ],
)
def test_what_cannot_work_is_said_at_once(python, build, release, said):
    assert said in obstacle(python, build, release)


def test_the_systems_that_torch_serves_pass():
    served = {"macos-arm64": "14.0", "linux-aarch64": "2.28", "linux-x86_64": "2.36", "win-amd64": ""}
    assert not any(obstacle(python, *system) for python in ((3, 11), (3, 14)) for system in served.items())
