"""Drives 20 visitors at once through a public app, and reports errors, memory and redraw times. For Linux.

python -m benchmarks.visitors PACK

Each speaks Streamlit's protocol, as 20 browsers would take the server's cores. A visitor opens five pages of a keyword,
moves α three times, and reads for 2 to 8 seconds after each step.
"""

import asyncio
import random
import re
import secrets
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.Element_pb2 import Element
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.machine import processor_name
from tests.ui.browser import free_port, listening
from visdis.sources.files.pack import Pack
from visdis.ui.shared.access import COOKIE

VISITORS = 20
PAGES = ("", "Story", "Senses", "Saliency", "Tune")  # the first is Home
ALPHA_MOVES = 3
READING_SECONDS = (2, 8)
POLL_SECONDS = 0.4  # after which a page that shows a progress bar is drawn again


async def draw(socket: ClientConnection, page: str, settings: dict[str, str], errors: list[str]) -> float:
    """Draw a page until it shows no progress bar, as a browser would, and return the seconds that took."""
    start = time.perf_counter()
    request = BackMsg()
    request.rerun_script.page_name = page
    request.rerun_script.query_string = urlencode(settings)
    while True:
        await socket.send(request.SerializeToString())
        elements = await receive_elements(socket)
        errors += [str(element) for element in elements if is_error(element)]
        if not any(element.HasField("progress") for element in elements):
            return time.perf_counter() - start
        await asyncio.sleep(POLL_SECONDS)


async def receive_elements(socket: ClientConnection) -> list[Element]:
    """Return the elements that the server sends until the page's script has finished."""
    elements: list[Element] = []
    while True:
        message = ForwardMsg.FromString(await socket.recv(decode=False))
        if message.WhichOneof("type") == "script_finished":
            return elements
        elements.append(message.delta.new_element)


def is_error(element: Element) -> bool:
    """Return whether an element is an exception or a red alert."""
    if element.HasField("alert"):
        return element.alert.format == element.alert.ERROR
    return element.HasField("exception")


async def visit(port: int, keyword: str, seed: int, errors: list[str]) -> list[float]:
    """Take one visitor through the pages and the moves of α, and return the seconds that each step took."""
    rng = random.Random(seed)
    steps = [(page, {"keyword": keyword}) for page in PAGES]
    for _ in range(ALPHA_MOVES):
        steps.append(("Tune", {"keyword": keyword, "alpha": f"{rng.uniform(0.2, 0.8):.2f}"}))
    url = f"ws://127.0.0.1:{port}/_stcore/stream"
    cookie = {"Cookie": f"{COOKIE}={secrets.token_hex(16)}"}
    seconds = []
    async with connect(url, additional_headers=cookie, max_size=None, proxy=None) as socket:
        for page, settings in steps:
            await asyncio.sleep(rng.uniform(*READING_SECONDS))
            seconds.append(await draw(socket, page, settings, errors))
    return seconds


async def drive(port: int, keywords: list[str], errors: list[str]) -> None:
    """Print the times of a visitor to a cold app, of a second one with the same keyword, and of all at once."""
    rounds = {"the first visitor": [0], "one visitor": [len(keywords)], "all": list(range(1, VISITORS + 1))}
    for name, visitors in rounds.items():
        visits = []
        for number in visitors:
            keyword = keywords[number % len(keywords)]
            visits.append(visit(port, keyword, seed=100 * len(visitors) + number, errors=errors))
        seconds = np.array(await asyncio.gather(*visits))  # (visitors, steps)
        print_times(f"{name}, a page", seconds[:, : len(PAGES)])
        print_times(f"{name}, α", seconds[:, len(PAGES) :])


def print_times(title: str, seconds: np.ndarray) -> None:
    print(f"{title}: median {np.median(seconds):.2f} s, 95% within {np.quantile(seconds, 0.95):.2f} s")


def peak_megabytes(pid: int) -> float:
    """Return the most memory that a running process has held."""
    [kibibytes] = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def main(pack: str) -> None:
    print(processor_name())
    port = free_port()
    errors: list[str] = []
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "visdis", "app", pack, "--public", "--cache", cache, "--port", str(port)]
        with listening(command, port) as server:
            asyncio.run(drive(port, list(Pack(Path(pack)).keywords()), errors))
            peak = peak_megabytes(server.pid)
    print(f"{len(errors)} errors, peak memory {peak:.0f} MB (goal 650)")
    for error in errors[:3]:
        print(error)


if __name__ == "__main__":
    main(*sys.argv[1:])
