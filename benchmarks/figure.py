"""A row of a table, and ways to take its two numbers."""

import statistics
import time
from dataclasses import dataclass

HEADER = "| Figure | Ours | Against | Ratio | Target | Met |\n|---|--:|---|--:|---|---|"
_UNITS = {"s": ((1, "s"), (1e-3, "ms")), "B": ((1e6, "MB"), (1e3, "kB"))}


@dataclass(frozen=True)
class Figure:
    """`ours` against `reference`, which `against` names. With `faster`, the ratio is the reference over ours."""

    name: str
    ours: float
    reference: float
    against: str
    at_most: float | None = None
    faster: float | None = None
    """The least speed-up that meets the target, or 0 if there is none."""
    unit: str = "s"
    """`s` for seconds or `B` for bytes."""

    def row(self):
        if self.faster is None:
            ratio = self.ours / self.reference
            shown, target = f"{ratio:.2f}×", self.at_most and f"at most {self.at_most:g}×"
            is_met = ratio <= (self.at_most or 0)
        else:
            ratio = self.reference / self.ours
            shown, target = f"{ratio:.1f}× faster", self.faster and f"at least {self.faster:g}×"
            is_met = ratio >= self.faster
        against = f"{self._amount(self.reference)}, {self.against}"
        verdict = ("yes" if is_met else "**no**") if target else ""
        return f"| {self.name} | {self._amount(self.ours)} | {against} | {shown} | {target or ''} | {verdict} |"

    def _amount(self, value):
        large, small = _UNITS[self.unit]
        size, name = large if value >= large[0] else small
        return f"{value / size:.3g} {name}"


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def medians(rounds, *measures):
    """The median of what each measure returns. They take turns, so that a busy machine slows them alike."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]
