"""The demos of `/scenario`. Every file, command and figure in them is made up, and none of them touches anything."""

from ...model.errors import unknown
from ..turn import Turn
from . import features, story
from .stage import Stage

SCENARIOS = {
    "tour": story.tour,
    "permission": story.permission,
    "permissions": story.permissions,
    "failure": story.failure,
    "form": features.form,
    "url": features.url,
    "subagent": features.subagent,
    "compaction": features.compaction,
    "notices": features.notices,
    "media": features.media,
}
_NEEDS = {
    "form": ("elicitation", "form"),
    "url": ("elicitation", "url"),
    "subagent": ("subagents",),
    "compaction": ("session", "compaction"),
    "notices": ("session", "notices"),
}


async def play(turn: Turn, argument: str) -> None:
    name, *_ = argument.split() or ["tour"]
    if name not in SCENARIOS:
        await turn.say(str(unknown("scenario", name, SCENARIOS)))
    elif name in _NEEDS and not turn.peer.supports(*_NEEDS[name]):
        await turn.say(f"This scenario needs a client with the `{'.'.join(_NEEDS[name])}` capability.")
    else:
        await SCENARIOS[name](Stage(turn))
