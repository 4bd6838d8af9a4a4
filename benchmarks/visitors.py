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
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.machine import processor_name
from tests.ui.browser import free_port, listening
from visdis.sources.files.pack import Pack
from visdis.ui.shared.access import COOKIE

VISITORS = 20
PAGES = ("", "Story", "Senses", "Saliency", "Tune")


async def draw(socket: ClientConnection, page: str, settings: dict[str, str], errors: list[str]) -> float:
    """Seconds until the page is whole. One that shows a progress bar is drawn again, as a browser's would be."""
    start, ask = time.perf_counter(), BackMsg()
    ask.rerun_script.page_name, ask.rerun_script.query_string = page, urlencode(settings)
    while True:
        await socket.send(ask.SerializeToString())
        kinds = set()
        while (message := ForwardMsg.FromString(await socket.recv(decode=False))).WhichOneof(
            "type"
        ) != "script_finished":
            kinds.add(kind := (element := message.delta.new_element).WhichOneof("type"))
            if kind == "exception" or (kind == "alert" and element.alert.format == element.alert.ERROR):
                errors.append(str(element))
        if "progress" not in kinds:
            return time.perf_counter() - start
        await asyncio.sleep(0.4)


async def visit(port: int, keyword: str, seed: int, errors: list[str]) -> list[float]:
    rng, times = random.Random(seed), []
    steps = [(page, dict[str, str]()) for page in PAGES] + [
        ("Tune", {"alpha": f"{rng.uniform(0.2, 0.8):.2f}"}) for _ in range(3)
    ]
    cookie = {"Cookie": f"{COOKIE}={secrets.token_hex(16)}"}
    async with connect(
        f"ws://127.0.0.1:{port}/_stcore/stream", additional_headers=cookie, max_size=None, proxy=None
    ) as socket:
        for page, settings in steps:
            await asyncio.sleep(rng.uniform(2, 8))
            times.append(await draw(socket, page, {"keyword": keyword, **settings}, errors))
    return times


async def drive(port: int, keywords: list[str], errors: list[str]) -> None:
    for name, seeds in (("the first visitor", [0]), ("one visitor", [len(keywords)]), ("all", range(1, VISITORS + 1))):
        visits = (visit(port, keywords[seed % len(keywords)], 100 * len(seeds) + seed, errors) for seed in seeds)
        times = np.array(await asyncio.gather(*visits))
        for what, some in (("a page", times[:, : len(PAGES)]), ("α", times[:, len(PAGES) :])):
            print(f"{name}, {what}: median {np.median(some):.2f} s, 95% within {np.quantile(some, 0.95):.2f} s")


def main(pack: str) -> None:
    print(processor_name())
    port, errors = free_port(), list[str]()
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "visdis", "app", pack, "--public", "--cache", cache, "--port", str(port)]
        with listening(command, port) as server:
            asyncio.run(drive(port, list(Pack(Path(pack)).keywords()), errors))
            [peak] = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())
    print(f"{len(errors)} errors, peak memory {int(peak) * 1024 / 1e6:.0f} MB (goal 650)", *errors[:3], sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
