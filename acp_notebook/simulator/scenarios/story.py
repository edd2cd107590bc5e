"""Scenarios of everyday work, all on one made-up bug in a made-up project."""

import asyncio

from .stage import Stage

_FILE = "weather/load.py"
_BEFORE = '''\
import pandas as pd


def load_readings(path):
    """Hourly temperatures, one row for each station and hour."""
    readings = pd.read_csv(path, parse_dates=["time"])
    return readings.sort_values("time")
'''
_AFTER = _BEFORE.replace("as pd\n", "as pd\n\nSENSOR_OFFLINE = -999\n").replace(
    '["time"])', '["time"], na_values=[SENSOR_OFFLINE])'
)
_MATCHES = """\
data/README.md:12: An offline sensor reports -999.
data/readings.csv:418: harbour,2024-03-18 08:00,-999
data/readings.csv:419: harbour,2024-03-18 09:00,-999
"""
_PASSING = """\
tests/test_load.py::test_columns \x1b[32mPASSED\x1b[0m
tests/test_load.py::test_sorted_by_time \x1b[32mPASSED\x1b[0m
tests/test_load.py::test_plausible_means \x1b[32mPASSED\x1b[0m
tests/test_load.py::test_full_archive \x1b[33mSKIPPED\x1b[0m (slow)

\x1b[1;32m3 passed\x1b[0m, \x1b[33m1 skipped\x1b[0m in 0.41s
"""
_FAILING = """\
tests/test_load.py::test_columns \x1b[32mPASSED\x1b[0m
tests/test_load.py::test_plausible_means \x1b[31mFAILED\x1b[0m

\x1b[1;31mE   assert -16.1 > 0\x1b[0m

\x1b[1;31m1 failed\x1b[0m, \x1b[32m1 passed\x1b[0m in 0.38s
"""
_TESTS = "pytest -v tests/test_load.py"
_ANSWER = r"""## Why the harbour looked frozen

An offline sensor reports `-999`, and the loader took that for a temperature. With $k$ such rows among $n$,
the true mean $\mu$ turns into

$$\bar{x} = \frac{(n - k)\,\mu - 999\,k}{n}$$

so 18 bad rows in 720 were enough to lower it by **25 degrees**.

| Station | Offline hours | Mean before | Mean after |
|---|--:|--:|--:|
| Harbour | 18 | −16.1 °C | 9.1 °C |
| Airport | 2 | 5.6 °C | 8.4 °C |
| Hilltop | 0 | 6.2 °C | 6.2 °C |

### What changed

- `load_readings` now reads `-999` as missing, so means skip those hours.
- The rows are kept, so you can still count the gaps:

```python
readings = load_readings("data/readings.csv")
offline = readings["celsius"].isna().groupby(readings["station"]).sum()
print(f"{offline.idxmax()} was offline for {offline.max()} hours")
```

*This was a scripted demo: the data is made up, and no file was touched.*"""


async def tour(stage: Stage) -> None:
    tasks = ["Find why the harbour's mean is too low", "Fix the loader", "Run the tests"]
    await stage.think(
        "A March mean of −16 °C at the harbour is not plausible, and the other stations look fine. "
        "That points to a few extreme values, perhaps a code for missing data. I will start with the loader."
    )
    await stage.turn.plan(tasks, 0)
    await stage.say("I'll check how the readings are loaded.")
    await stage.read(_FILE, _BEFORE)
    await stage.search("-999", _MATCHES)
    await stage.turn.plan(tasks, 1)
    await stage.say("The data marks an offline sensor with `-999`, and the loader doesn't know that.")
    await stage.edit(_FILE, _BEFORE, _AFTER)
    await stage.turn.plan(tasks, 2)
    await stage.run(_TESTS, _PASSING)
    await stage.turn.plan(tasks, 3)
    await stage.say(_ANSWER)


async def permission(stage: Stage) -> None:
    await stage.say("The loader takes `-999` for a temperature. I'd like to read it as missing.")
    if await stage.edit(_FILE, _BEFORE, _AFTER, guarded=True):
        await stage.say("The edit was allowed. This is a demo, so no real file changed.")
    else:
        await stage.say("The edit was rejected, so I left the loader as it is.")


async def permissions(stage: Stage) -> None:
    await stage.say("I have three things to do, and each needs your approval.")
    allowed = await asyncio.gather(
        stage.edit(_FILE, _BEFORE, _AFTER, guarded=True),
        stage.edit("CHANGES.md", None, "- Offline sensors now read as missing.\n", guarded=True),
        stage.run(_TESTS, _PASSING, guarded=True),
    )
    await stage.say(f"You allowed {sum(allowed)} of {len(allowed)}. This is a demo, so nothing really ran or changed.")


async def failure(stage: Stage) -> None:
    await stage.run(_TESTS, _FAILING, exit_code=1)
    await stage.say("One test fails: the harbour's mean is below zero. `/scenario tour` shows the fix.")
