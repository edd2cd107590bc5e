"""JupyterLab in Chromium."""

import json
import statistics
from pathlib import Path

import nbformat

from .content import LAST_WORD, LONG_TURN, SHAPES, long_turn, numbered_words, ordinary_turn
from .figure import Figure, medians
from .rig import LOAD, START, agent_times, settle
from .shapes import SESSIONS, TENTH

FRAME = 1 / 60
LONG_TASK = 0.05
PACED_WORDS = 400


class Page:
    def __init__(self, rig):
        self._rig = rig
        self._notebook = rig.lab.open([LOAD, START, "%%acp\nHello"])
        self._notebook.run_all()
        self._notebook.wait_idle()
        self._page = self._notebook.page
        self._page.evaluate(Path(__file__).with_name("page.js").read_text().rstrip(";\n"))
        settle()

    def fill(self, *sources):
        """Replace the cells, and let the page come to rest."""
        self._page.evaluate("sources => bench.fill(sources)", sources)
        self._page.wait_for_timeout(300)

    def run(self, *sources):
        self.fill(*sources)
        self._notebook.run_all()
        self._notebook.wait_idle()

    def until_last_word(self):
        return self._page.evaluate("word => bench.untilLastWord(word)", LAST_WORD)

    def play(self, make, size):
        self.fill(f"%%acp\nplay {self._rig.turn(make, size)}")
        return self.until_last_word()

    def together(self, count):
        turns = [self._rig.turn(long_turn, LONG_TURN // 4) for _ in range(count)]
        self.fill(*(f"%%acp --background --session s{n}\nplay {turn}" for n, turn in enumerate(turns)))
        return self.until_last_word()

    def longest_tasks(self, verb, make, size):
        """A median, since the page's garbage from earlier turns is collected during some later one."""
        runs = [self._traced(verb, make, size) for _ in range(3)]
        return [statistics.median(column) for column in zip(*runs, strict=True)]

    def _traced(self, verb, make, size):
        """The most processor time in one task of the main thread: the scan for headings apart, and that scan."""
        self.fill(f"%%acp\n{verb} {self._rig.turn(make, size)}")
        browser = self._page.context.browser
        browser.start_tracing(
            page=self._page, categories=["disabled-by-default-devtools.timeline", "blink.user_timing"]
        )
        self.until_last_word()
        self._page.wait_for_timeout(1200)
        events = json.loads(browser.stop_tracing())["traceEvents"]
        scans = [event for event in events if event["name"] == "contents"]
        longest = [0, 0]
        for task in events:
            if task["name"] == "RunTask" and task["tid"] == scans[0]["tid"] and "tdur" in task:
                is_scan = any(0 <= scan["ts"] - task["ts"] <= task["dur"] for scan in scans)
                longest[is_scan] = max(longest[is_scan], task["tdur"] / 1e6)
        return longest

    def paint_delays(self, count):
        self.fill(f"%%acp\npace {(turn := self._rig.turn(numbered_words, count))}")
        painted = self._page.evaluate("count => bench.paintTimes(count)", count)
        return [end - start for start, end in zip(agent_times(turn), painted, strict=True)]

    def reopening(self, outputs):
        path = self._rig.directory() / "saved.ipynb"
        cells = [nbformat.v4.new_code_cell("%%acp\nGo on", outputs=saved) for saved in outputs]
        nbformat.write(nbformat.v4.new_notebook(cells=cells), path)
        return lambda: self._page.evaluate("path => bench.reopen(path)", path.relative_to(self._rig.root).as_posix())


def figures(rig):
    page, sdk = Page(rig), rig.client("sdk")
    times = medians(
        5, lambda: page.play(long_turn, LONG_TURN), lambda: sdk.time(f"play {rig.turn(long_turn, LONG_TURN)}")
    )
    yield Figure("Long turn, until the last word is painted", *times, "the baseline", at_most=0.5)

    (first,) = medians(5, lambda: page.paint_delays(1)[0])
    yield Figure("Paced stream: first chunk to its paint", first, FRAME, "a frame", at_most=2)
    late = statistics.quantiles(page.paint_delays(PACED_WORDS)[1:], n=20)[-1]
    yield Figure("Paced stream: the rest, 95th percentile", late, FRAME, "a frame", at_most=4)
    for verb, label in {"drip": "streams for 4 s", "play": "arrives at once"}.items():
        task, scan = page.longest_tasks(verb, long_turn, LONG_TURN)
        yield Figure(f"Longest task while a 200 kB answer {label}", task, LONG_TASK, "a long task", at_most=1)
    yield Figure("JupyterLab's scan for headings afterwards", scan, LONG_TASK, "a long task", at_most=1)

    for name, (make, size) in SHAPES.items():
        small, large = page.play(make, size // 10), page.play(make, size)
        yield Figure(f"{name}: until painted", large, small, TENTH, at_most=12)
        yield Figure(f"{name}: longest task", page.longest_tasks("drip", make, size)[0], LONG_TASK, "a long task", 1)

    page.run(*(f"{START} --name s{number}" for number in range(SESSIONS)))
    yield Figure(f"{SESSIONS} sessions at once", page.together(SESSIONS), page.together(1), "one", 1.2 * SESSIONS)

    kernel = rig.kernel(LOAD, START)
    outputs = [rig.run(kernel, f"%%acp\nplay {rig.turn(ordinary_turn, 1_500)}").outputs for _ in range(200)]
    times = medians(3, page.reopening(outputs), page.reopening(outputs[:20]))
    yield Figure("Reopening a notebook of 200 turns", *times, TENTH, at_most=12)
