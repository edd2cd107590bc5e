"""ACP session updates: builders, and hypothesis strategies for well-formed ones and for junk.

transcript.apply(chunk("Hello"))

@given(st.lists(updates))
def test_anything(sequence): ...
"""

from hypothesis import strategies as st


def update(kind, **fields):
    return {"sessionUpdate": kind, **fields}


def chunk(text, kind="agent_message_chunk", **fields):
    return update(kind, content={"type": "text", "text": text}, **fields)


def tool(id, kind="tool_call_update", **fields):
    return update(kind, toolCallId=id, **fields)


def _object(**fields):
    return st.fixed_dictionaries({}, optional=fields)


def _update(kinds, **fields):
    return st.builds(lambda kind, rest: update(kind, **rest), st.sampled_from(kinds.split()), _object(**fields))


_text = st.text(max_size=6)
_id = st.sampled_from("ab")
_status = st.sampled_from(["pending", "in_progress", "completed", "failed", "newer"])
_block = st.fixed_dictionaries({"type": st.sampled_from(["text", "text", "image"]), "text": _text})
_entries = st.lists(_object(content=_text, status=_status), max_size=2)
_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | _text,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "text", "data"]), inner),
    max_leaves=4,
)
_chunks = st.builds(chunk, _text, st.sampled_from(["agent_message_chunk", "agent_thought_chunk", "user_message_chunk"]))
_well_formed = st.one_of(
    _chunks,
    _update("agent_message_chunk session_message_chunk", content=_block, messageId=_id),
    _update(
        "tool_call tool_call_update",
        toolCallId=_id,
        title=_text,
        status=_status,
        content=st.lists(_object(type=st.just("content"), content=_block), max_size=2),
        rawInput=_json,
        _meta=_object(terminal_output=_object(data=_text), terminal_exit=_object(exit_code=st.integers(0, 1))),
    ),
    _update("plan plan_update plan_removed", entries=_entries, plan=_object(planId=_id, entries=_entries)),
    _update("compaction_update compaction_summary_chunk", compactionId=_id, status=_status, content=_block),
    _update("subagent_update notice session_info_update", sessionId=_id, title=_text),
    _update("usage_update", used=st.integers(0, 9), cost=_object(amount=st.floats(0, 9), currency=_text)),
    _update("current_mode_update", currentModeId=_id),
    _update("available_commands_update", availableCommands=st.lists(_object(name=_text), max_size=2)),
    _update("config_option_update", configOptions=st.lists(_object(id=_id, type=st.just("select"), currentValue=_id))),
)


@st.composite
def _damaged(draw):
    whole = draw(_well_formed)
    return {**whole, draw(st.sampled_from(sorted(whole))): draw(_json)}


updates = st.one_of(_well_formed, _well_formed, _damaged(), st.dictionaries(_text, _json, max_size=2))
