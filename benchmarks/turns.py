"""A long turn, from execute to idle."""

import json
import os
import subprocess
import sys
from unittest.mock import patch

from .clients import AGENT
from .content import CHUNK_BYTES, LONG_TURN, long_turn, ordinary_turn
from .figure import Figure, medians
from .rig import LOAD, START, settle

PEER = ("agent-client-kernel==0.2.0", "metakernel", "agent-client-protocol==0.6.3")


def peer_kernel(rig):
    home = rig.directory()
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, home / "venv"], check=True)
    subprocess.run([*uv, "pip", "install", "--python", home / "venv", *PEER], check=True)
    # The harness runs this module, and Python looks in the kernel's directory first.
    launcher = "import logging, agent_client_kernel.__main__ as peer; logging.disable(); peer.main()"
    (home / "ipykernel_launcher.py").write_text(launcher)
    with patch.dict(os.environ, ACP_AGENT_COMMAND=AGENT[0], ACP_AGENT_ARGS=" ".join(AGENT[1:])):
        return rig.kernel("Hello", python=str(home / "venv/bin/python"), cwd=home)


def size_of(value):
    return len(json.dumps(value, default=str, ensure_ascii=False).encode())


def figures(rig):
    kernel, sdk, api, peer = rig.kernel(LOAD, START), rig.client("sdk"), rig.client("api"), peer_kernel(rig)
    settle()

    def play(chunks=LONG_TURN):
        return f"play {rig.turn(long_turn, chunks)}"

    def magic(chunks=LONG_TURN):
        return rig.time(kernel, f"%%acp\n{play(chunks)}")

    first = magic()
    ours, baseline, through_api, peers = medians(
        5, magic, lambda: sdk.time(play()), lambda: api.time(play()), lambda: rig.time(peer, play())
    )
    yield Figure("Long turn, rendered and highlighted", ours, baseline, "the baseline", faster=6)
    yield Figure("The same, as a kernel's first turn", first, baseline, "the baseline", faster=6)
    yield Figure("The same, against the peer", ours, peers, "agent-client-kernel", faster=6)
    yield Figure("Long turn through the Python API", through_api, baseline, "the baseline", faster=6)

    def sent(verb, make, size):
        start = len(kernel.messages)
        rig.run(kernel, f"%%acp --out turn\n{verb} {rig.turn(make, size)}")
        return sum(map(size_of, kernel.messages[start:])), kernel.value("len(turn.text)")

    yield Figure("Bytes sent to the page", *sent("play", long_turn, LONG_TURN), "the answer", at_most=8, unit="B")

    def memory(chunks):
        rig.run(kernel, "import tracemalloc; tracemalloc.start()")
        magic(chunks)
        return kernel.value("tracemalloc.get_traced_memory()[1], tracemalloc.stop()")[0]

    times = medians(3, lambda: magic(10 * LONG_TURN), magic)
    yield Figure("Ten times the chunks: time", *times, "a long turn", at_most=12)
    peaks = memory(10 * LONG_TURN), memory(LONG_TURN)
    yield Figure("Ten times the chunks: peak memory", *peaks, "a long turn", at_most=12, unit="B")

    saved = rig.run(kernel, f"%%acp\nplay {rig.turn(ordinary_turn, 150 * CHUNK_BYTES)}")
    allowed = 4 * len(saved.text) + 4_000
    yield Figure("Saved output of an ordinary turn", size_of(saved.outputs), allowed, "4× its text + 4 kB", 1, unit="B")
