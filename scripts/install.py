"""Installs visdis into .venv, with the locked versions. It needs nothing but Python.

It is written so that Python 3.7 can still run it as far as saying that it is too old.
"""

from __future__ import annotations

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS = Path(".venv", "Scripts" if os.name == "nt" else "bin")
CPU_INDEX = os.environ.get("VISDIS_TORCH_INDEX") or "https://download.pytorch.org/whl/cpu"
LINUX_BUILDS = ("linux-x86_64", "linux-aarch64")
OLDEST_PYTHON = (3, 11)
NEWEST_PYTHON = (3, 14)  # the locked numpy, scipy and torch have no wheels for a later one


def is_supported(python: tuple[int, int]) -> bool:
    return OLDEST_PYTHON <= python <= NEWEST_PYTHON


def obstacle(python: tuple[int, int], build: str, release: str) -> str:
    """Return why visdis cannot be installed, or "". `build` is Python's platform; `release` is macOS's or glibc's."""
    version = tuple(int(part) for part in release.split(".")[:2] if part)
    if not is_supported(python):
        oldest, newest, this = ("{}.{}".format(*each) for each in (OLDEST_PYTHON, NEWEST_PYTHON, python))
        return (
            f"visdis needs Python {oldest} to {newest}, and this is {this}. "
            f"Run this with one of those, as in: make run PYTHON=python{newest}"
        )
    if build == "macos-x86_64":
        return "PyTorch has no build for Intel Macs. On Apple silicon, use an arm64 Python instead of this Intel one."
    if build == "macos-arm64" and version < (14,):
        return f"PyTorch needs macOS 14 or later, and this is {release}."
    if build in LINUX_BUILDS and version < (2, 28):
        return "PyTorch needs a Linux with glibc 2.28 or later."
    if build not in ("macos-arm64", "win-amd64", *LINUX_BUILDS):
        return f"PyTorch has no build for this Python's platform, {build}."
    return ""


def this_system() -> tuple[str, str]:
    if sys.platform == "darwin":
        return f"macos-{platform.machine()}", platform.mac_ver()[0]
    return sysconfig.get_platform(), platform.libc_ver()[1]


def venv_is_unusable() -> bool:
    """Say whether .venv was made by a Python that the locked versions cannot be installed for."""
    config = ROOT / ".venv" / "pyvenv.cfg"
    if not config.exists():
        return False
    version = re.search(r"^version\w* = (\d+)\.(\d+)", config.read_text(encoding="utf-8"), re.MULTILINE)
    return version is not None and not is_supported((int(version[1]), int(version[2])))


def has_nvidia_card() -> bool:
    return bool(shutil.which("nvidia-smi")) or Path("/dev/nvidiactl").exists()


def pip_install(*words: str) -> int:
    return subprocess.call([ROOT / SCRIPTS / "python", "-m", "pip", "install", *words], cwd=ROOT)


def install_cpu_torch() -> None:
    """Install PyTorch without CUDA's several GB. Its index lacks the other locked versions, hence --no-deps."""
    impatient = "--retries", "0", "--timeout", "8"
    if pip_install("-c", "requirements.lock", "--no-deps", "torch", "torchvision", "-i", CPU_INDEX, *impatient):
        print(f"No CPU build of PyTorch came from {CPU_INDEX}. Going on with the usual, larger one.", flush=True)


def main() -> int | str:
    parser = argparse.ArgumentParser(description="Install visdis into .venv.")
    parser.add_argument("--torch", choices=("cpu", "usual"), help="on Linux (default: cpu, without an NVIDIA card)")
    parser.add_argument("--dev", action="store_true", help="also what the tests need")
    args = parser.parse_args()
    reason = obstacle(sys.version_info[:2], *this_system())
    if reason:
        return reason
    if venv_is_unusable():
        print("Replacing .venv, which was made by a Python that visdis does not support.", flush=True)
        if subprocess.call([sys.executable, "-m", "venv", "--clear", ROOT / ".venv"]):
            return 1
    if not shutil.which("pip", path=str(ROOT / SCRIPTS)) and subprocess.call(
        [sys.executable, "-m", "venv", ROOT / ".venv"]
    ):
        return 1
    if args.dev and pip_install("--quiet", "pip>=25.1"):  # which knows dependency groups
        return 1
    if sys.platform == "linux" and (args.torch == "cpu" or not (args.torch or has_nvidia_card())):
        install_cpu_torch()
    groups = ["--group", "dev"] if args.dev else []
    if pip_install("-c", "requirements.lock", "--editable", ".[all]", *groups):
        return 1
    print(f"Installed. To open the app: {SCRIPTS / 'visdis'} app")
    return 0


if __name__ == "__main__":
    sys.exit(main())
