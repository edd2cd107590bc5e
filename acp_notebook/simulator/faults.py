"""The named faults of `/simulate`, as steps."""

from ..model.json import Json
from .blocks import text_content
from .turn import plan_update

_TASKS = ["Start", "Finish"]


def faults(tool_id: str) -> dict[str, list[Json]]:
    call = {"sessionUpdate": "tool_call_update", "toolCallId": tool_id}
    start = {"update": call | {"sessionUpdate": "tool_call", "title": "Check the data", "status": "pending"}}
    progress = {"update": call | {"status": "in_progress"}}
    end = {"update": call | {"status": "completed", "content": [text_content("All rows are valid.")]}}
    first_plan, last_plan = ({"update": plan_update(_TASKS, done)} for done in (0, len(_TASKS)))
    working, done = {"say": "Working on it."}, {"say": "Done."}
    return {
        "dropped-tool-update": [start, progress, done],
        "duplicated-tool-update": [start, start, progress, end, end, done],
        "reordered-tool-update": [end, progress, start, done],
        "dropped-plan": [first_plan, done],
        "duplicated-plan": [first_plan, first_plan, last_plan, last_plan, done],
        "slow": [working, {"sleep": 3}, done],
        "hung": [working, {"hang": True}],
        "failing": [working, {"fail": "The simulator was asked to fail."}],
        "crashing": [working, {"crash": 1, "stderr": "The simulator was asked to crash."}],
    }
