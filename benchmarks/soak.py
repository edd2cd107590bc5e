"""A seeded soak: many turns over several sessions, with random faults and interrupts.

    python -m benchmarks.soak --turns 2000 --sessions 8 --seed 1

It fails on a hang, on text that is lost or in the wrong turn, on a leftover process, and on memory that grows faster
than the transcripts.
"""

import argparse
import json
import os
import random
import signal
import tempfile
import threading
from collections import Counter

import psutil

import acp_notebook
from acp_notebook.errors import AcpError, Interrupted

PATIENCE_SECONDS = 120
# A turn with its items, its share of the wire log and the allocator's slack.
BYTES_PER_TURN = 20_000
SLACK_BYTES = 15_000_000
NOISE = [{"raw": "not json\n"}, {"stderr": "noise", "times": 50}, {"update": {"sessionUpdate": "novel"}}]
# The steps that follow a turn's text, the status that it must end with, and how often the fault comes.
FAULTS = {
    "none": ([], "completed", 60),
    "noise": (NOISE, "completed", 10),
    "unfinished tool": ([{"update": {"sessionUpdate": "tool_call", "toolCallId": "t"}}], "completed", 4),
    "terminal": ([{"request": "terminal/create", "params": {"command": "sleep 600"}}], "completed", 2),
    "error": ([{"fail": "Boom"}], "failed", 8),
    "crash": ([{"crash": 1}], "failed", 2),
    "stop": ([{"sleep": 600}], "cancelled", 13),
    "hang": ([{"hang": True}], "cancelled", 1),
}


class Plan:
    """One turn, with text that no other turn has."""

    def __init__(self, number, dice):
        self.fault = dice.choices(list(FAULTS), [weight for *_, weight in FAULTS.values()])[0]
        self.text = " ".join(f"{number}.{word}é" for word in range(dice.randint(1, 200))) + " end"
        after, self.status, _ = FAULTS[self.fault]
        self.prompt = f"/simulate {json.dumps([{'say': self.text, 'chunk': dice.randint(3, 60)}, *after])}"

    def check(self, turn):
        text = turn.text.partition("\n\n")[0]
        assert (turn.status, text) == (self.status, self.text), f"{self.fault}: {turn!r} {turn.error}"


def spoken(session, plan, act):
    """Call `act` once all of the plan's text has arrived."""

    def on_delta(event):
        if event.turn.prompt == plan.prompt and event.turn.text == plan.text:
            stop_listening()
            act()

    stop_listening = session.on("message.delta", on_delta)


def play_round(sessions, plans):
    """The first session blocks the main thread and takes real interrupts, while the others run in the background."""
    futures = []
    for session, plan in zip(sessions[1:], plans[1:], strict=True):
        if plan.status == "cancelled":
            spoken(session, plan, threading.Thread(target=session.cancel).start)
        futures.append(session.submit(plan.prompt))
    if plans[0].status == "cancelled":
        spoken(sessions[0], plans[0], lambda: os.kill(os.getpid(), signal.SIGINT))
    try:
        sessions[0].prompt(plans[0].prompt, timeout=PATIENCE_SECONDS)
    except (AcpError, Interrupted) as error:
        assert isinstance(error, Interrupted) == (plans[0].status == "cancelled"), error
    for future in futures:
        future.exception(PATIENCE_SECONDS)


def soak(turns, session_count, seed):
    dice, process = random.Random(seed), psutil.Process()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sessions = [acp_notebook.start("simulator", permissions="allow") for _ in range(session_count)]
    rounds = [[Plan(first + place, dice) for place in range(session_count)] for first in range(0, turns, session_count)]
    seen, memory = set(), []
    for plans in rounds:
        play_round(sessions, plans)
        seen |= set(process.children(recursive=True))
        memory.append(process.memory_info().rss)
    for place, session in enumerate(sessions):
        session.close()
        for plans, turn in zip(rounds, session.turns, strict=True):
            plans[place].check(turn)
    left = [child for child in seen if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]
    assert not left, f"Processes were left: {left}"
    growth, later_turns = memory[-1] - memory[len(memory) // 2], turns // 2
    assert growth < SLACK_BYTES + BYTES_PER_TURN * later_turns, f"Memory grew by {growth:,} bytes"
    faults = Counter(plan.fault for plans in rounds for plan in plans)
    print(f"{faults.total()} turns were right: {dict(faults)}.")
    print(f"None of {len(seen)} processes was left. The second half took {growth // later_turns:,} bytes a turn.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"turns": 2000, "sessions": 8, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ACP_NOTEBOOK_HOME"] = scratch
        os.chdir(scratch)
        soak(arguments.turns, arguments.sessions, arguments.seed)


if __name__ == "__main__":
    main()
