import pytest
from support.updates import tool

from acp_notebook.model.items import Permission, PermissionOption, Question
from acp_notebook.model.records import dump_turn, load_turn
from acp_notebook.model.turn import Turn


def test_decisions_questions_and_attachments_round_trip(transcript):
    turn, call = transcript.apply_tool({"toolCallId": "t"})
    turn.attachments = ("df (DataFrame)",)
    no = PermissionOption("n", "No", "reject_once")
    transcript.set_permission(turn, call.id, Permission(id="p", options=(no,), choice=no, decider="policy"))
    transcript.put(Question(id=transcript.next_id(), asker="Agent", message="Which?", schema={}, action="decline"))
    transcript.end("failed", error="It broke.")
    assert load_turn(dump_turn(turn)) == turn


def test_a_record_omits_defaults_and_meta(transcript):
    transcript.apply(tool("agent-id", title="Read", _meta={"private": 1}))
    [record] = dump_turn(transcript.current)["items"]
    assert record == {"type": "ToolCall", "id": "1", "title": "Read"}


@pytest.mark.parametrize(
    "damage",
    [
        {"status": "odd"},
        {"items": None},
        {"items": [1]},
        {"items": [{"type": "Odd"}]},
        {"items": [{"type": "Message"}]},
    ],
)
def test_a_damaged_record_is_a_value_error(damage):
    with pytest.raises(ValueError):
        load_turn(dump_turn(Turn()) | damage)
