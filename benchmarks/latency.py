"""What a session costs besides its answers."""

import statistics
import time

import psutil
from support.simulator import COMMAND, cell, run_code, steps

from .content import numbered_words, permission_request
from .figure import Figure, medians
from .rig import LOAD, START, agent_times, settle

PLAIN = "a plain cell"
BARE_START = "a bare SDK client's import, spawn and `session/new`"
EMPTY_TURN = "%%acp\nHello"
FILL_STORE = """
import sqlite3
from acp_notebook.runtime.store import Store
with sqlite3.connect(Store().path) as database:
    _, *row = database.execute("SELECT * FROM sessions").fetchone()
    copies = ([f"{number:08}", *row[:6], number, "", row[8]] for number in range(10_000))
    database.executemany("INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", copies)
"""
FRAMES = """
import numpy, pandas, time, tracemalloc
from acp_notebook.values.describe import describe
def frame(rows):
    numbers = numpy.random.default_rng(0).random(rows)
    gappy = numpy.where(numbers < 0.1, numpy.nan, numbers)
    return pandas.DataFrame({"a": numbers, "b": numpy.arange(rows), "c": gappy})
def timed(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start
large, small = frame(10_000_000), frame(1_000)
"""


def starting(rig):
    def in_new_kernel(start, *agent):
        kernel = rig.kernel("pass")
        (plain,) = medians(10, lambda: rig.time(kernel, "pass"))
        load, started = rig.time(kernel, LOAD), rig.time(kernel, start)
        settle()
        return load, plain, started, rig.client("sdk", *agent).start_seconds

    def typical(*how):
        return map(statistics.median, zip(*(in_new_kernel(*how) for _ in range(9)), strict=True))

    load, plain, *times = typical("%acp start simulator", *COMMAND)
    yield Figure("`%load_ext`", load, plain, PLAIN, at_most=10)
    yield Figure("`%acp start` of the simulator", *times, BARE_START, at_most=1)
    _, _, *times = typical(START)
    yield Figure("`%acp start` of an agent that is ready at once", *times, BARE_START, at_most=1)


def held(rig, kernel, make):
    """A cell whose agent waits for the client, once its view has shown that."""
    turn = rig.turn(make, 1)
    pending = kernel.send(f"%%acp\nhold {turn}", stdin=True)
    (view := pending.view()).send({"type": "hello"})
    return turn, pending, view


def reaction(rig, kernel, make, sign, click):
    turn, pending, view = held(rig, kernel, make)
    message = click(str(view.wait_for(sign)))
    time.sleep(0.05)
    start = time.time()
    view.send(message)
    pending.wait()
    return agent_times(turn)[0] - start


def decision(frame):
    return {"type": "decide", "permission": frame.partition('data-key="')[2].partition('"')[0], "option": "yes"}


def busy_seconds(kernel, seconds):
    """The processor time that the kernel and its children take in that long."""
    processes = [kernel_process := psutil.Process(kernel.pid), *kernel_process.children(recursive=True)]
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(seconds)
    return sum(sum(process.cpu_times()[:2]) for process in processes) - before


def turns(rig):
    kernel, young = rig.kernel(LOAD, START, EMPTY_TURN), rig.kernel(LOAD, START, EMPTY_TURN)
    settle()

    def plain():
        return rig.time(kernel, "pass")

    yield Figure("Empty turn", *medians(40, lambda: rig.time(kernel, EMPTY_TURN), plain), PLAIN, at_most=4)
    click, stop, one = medians(
        11,
        lambda: reaction(rig, kernel, permission_request, "data-option", decision),
        lambda: reaction(rig, kernel, numbered_words, "w0", lambda _: {"type": "stop"}),
        lambda: medians(3, plain)[0],
    )
    yield Figure("From a click to the agent's receipt", click, one, PLAIN, at_most=3)
    yield Figure("From Stop to `session/cancel`", stop, one, PLAIN, at_most=3)

    rig.run(kernel, "import acp_notebook\nfor _ in range(940): acp_notebook.current().prompt('Hello')")
    late, early = medians(21, lambda: rig.time(kernel, EMPTY_TURN), lambda: rig.time(young, EMPTY_TURN))
    yield Figure("Turn 1,000 of a session", late, early, "its first turns", at_most=1.2)

    settle()
    yield Figure("Processor time of an idle session", busy_seconds(kernel, 5), 5, "the time passed", at_most=0.01)
    _, pending, view = held(rig, kernel, numbered_words)
    view.wait_for("w0")
    yield Figure("The same, while a cell waits", busy_seconds(kernel, 5), 5, "the time passed", at_most=0.01)
    view.send({"type": "stop"})
    pending.wait()

    rig.run(kernel, FILL_STORE)
    listing = medians(11, lambda: rig.time(kernel, "%acp sessions"), plain)
    yield Figure("`%acp sessions` with 10,000 stored", *listing, PLAIN, at_most=10)


def kernel_tools(rig):
    kernel = rig.kernel(LOAD, "%acp start simulator --permissions allow", cell(run_code("pass")), FRAMES)

    def round_trip():
        many, one = (rig.time(kernel, cell(*[run_code("pass")] * count)) for count in (21, 1))
        return (many - one) / 20

    trip = medians(5, round_trip, lambda: medians(5, lambda: rig.time(kernel, "pass"))[0])
    yield Figure("A `run_code` round trip, with the simulator's share", *trip, PLAIN, at_most=3)

    def describing(name):
        return lambda: kernel.value(f"timed(describe, 'df', {name})")

    times = medians(7, describing("large"), describing("small"))
    yield Figure("Describing 10 million rows", *times, "1,000 rows", at_most=10)
    rig.run(kernel, "tracemalloc.start(); describe('df', large);")
    peak, _, size = kernel.value(
        "tracemalloc.get_traced_memory()[1], tracemalloc.stop(), int(large.memory_usage().sum())"
    )
    yield Figure("Peak memory while doing so", peak, size, "the frame", at_most=0.1, unit="B")

    rig.run(kernel, f"import acp_notebook; prompts = [{steps({'sleep': 0.4}, {'say': 'Done.'})!r}] * 16")
    at_once, in_turn = (kernel.value(f"timed(acp_notebook.current().map, prompts, concurrency={n})") for n in (8, 1))
    yield Figure("`map` of 16 slow prompts at concurrency 8", at_once, in_turn, "concurrency 1", faster=6)


def figures(rig):
    yield from starting(rig)
    yield from turns(rig)
    yield from kernel_tools(rig)
