from support.updates import chunk, tool, update

from acp_notebook.model import limits
from acp_notebook.model.items import Compaction, Message, Permission, PermissionOption, PlanEntry, Subagent
from acp_notebook.model.transcript import Transcript
from acp_notebook.model.turn import Turn


def apply(transcript, *updates):
    for each in updates:
        transcript.apply(each)
    return transcript.current


def next_turn(transcript):
    ended = transcript.current
    transcript.end("completed")
    transcript.begin(Turn("next"))
    return ended


def test_a_turn_reports_its_events_in_order(transcript, events):
    turn = apply(
        transcript,
        chunk("Hm", "agent_thought_chunk"),
        chunk("Let me "),
        chunk("look."),
        tool("t", "tool_call"),
        tool("t", status="in_progress"),
        tool("t", status="completed"),
        chunk("Done."),
    )
    transcript.end("completed")
    assert (turn.reasoning, turn.text) == ("Hm", "Let me look.\n\nDone.")
    assert [event.type for event in events] == [
        *("reasoning.delta", "reasoning.completed"),
        *("message.delta", "message.delta", "message.completed"),
        *("tool.start", "tool.update", "tool.end"),
        *("message.delta", "message.completed", "turn.completed"),
    ]


def test_a_listener_can_stop(transcript):
    events = []
    stop = transcript.listen(events.append)
    apply(transcript, chunk("a"))
    stop()
    apply(transcript, chunk("b"))
    assert [event.text for event in events] == ["a"]


def test_a_plan_or_a_notice_does_not_split_a_sentence(transcript):
    turn = apply(transcript, chunk("One "), update("plan"), update("notice", title="Slow"), chunk("piece"))
    assert turn.text == "One piece"


def test_a_new_message_id_starts_a_new_message(transcript):
    turn = apply(transcript, chunk("a", messageId="1"), chunk("b"), chunk("c", messageId="2"))
    assert turn.text == "ab\n\nc"


def test_a_plan_is_replaced_whole(transcript):
    entries = [{"content": "Read"}, {"content": "Fix", "status": "completed"}]
    assert apply(transcript, update("plan", entries=entries), update("plan", entries=entries[1:])).plan == [
        PlanEntry("Fix", "completed")
    ]
    assert apply(transcript, update("plan_removed")).plan == []


def test_a_tool_update_keeps_what_it_omits_and_replaces_lists(transcript):
    first = tool("t", title="Edit", rawInput={"x": 1}, locations=[{"path": "a"}])
    second = tool("t", title=None, locations=[{"path": "b"}], content=[{"type": "diff", "path": "c"}])
    [call] = apply(transcript, first, second).tool_calls
    assert (call.title, call.raw_input, call.paths) == ("Edit", {"x": 1}, ["b", "c"])


def test_a_reordered_update_does_not_reopen_a_call(transcript):
    [call] = apply(transcript, tool("t", status="completed"), tool("t", "tool_call", status="pending")).tool_calls
    assert call.status == "completed"


def test_command_output_accumulates_up_to_the_limit(transcript, monkeypatch):
    monkeypatch.setattr(limits, "TOOL_OUTPUT_CHARS", 400)
    printed = [tool("t", _meta={"terminal_output_delta": {"data": f"{line}\n"}}) for line in range(1000)]
    [call] = apply(transcript, *printed, tool("t", _meta={"terminal_exit": {"exit_code": 0}})).tool_calls
    assert call.output.startswith("0\n1\n") and call.output.endswith("998\n999\n")
    assert len(call.output) <= 400
    assert call.exit_code == 0


def test_a_decision_replaces_its_request(transcript, events):
    turn, call = transcript.apply_tool({"toolCallId": "t"})
    yes = PermissionOption("y", "Yes", "allow_once")
    transcript.set_permission(turn, call.id, Permission(id="p", options=(yes,)))
    transcript.set_permission(turn, call.id, Permission(id="p", options=(yes,), choice=yes, decider="user"))
    assert [permission.allowed for permission in turn.permissions] == [True]
    assert [event.type for event in events] == ["tool.start", "permission.requested", "permission.resolved"]


def test_a_subagents_words_are_not_the_answer(transcript):
    apply(transcript, update("subagent_update", sessionId="child", title="Search"), chunk("Mine"))
    transcript.apply(chunk("Theirs"), subagent="child")
    turn = apply(transcript, chunk(" too"))
    [child] = turn.items_of(Subagent)
    assert turn.text == "Mine too"
    assert [str(message.body) for message in turn.items_of(Message) if message.parent == child.id] == ["Theirs"]


def test_a_compaction_gathers_its_summary(transcript):
    pieces = [chunk(text, "compaction_summary_chunk", compactionId="c") for text in ("So ", "far")]
    turn = apply(transcript, *pieces, update("compaction_update", compactionId="c", status="completed"))
    assert [(str(item.summary), item.status) for item in turn.items_of(Compaction)] == [("So far", "completed")]


def test_an_unknown_update_is_kept(transcript):
    assert not transcript.apply(update("newer", x=1))
    assert transcript.current.unknown_updates == [update("newer", x=1)]


def test_late_updates_go_to_the_turn_where_their_item_began(transcript):
    apply(transcript, tool("t", "tool_call"), chunk("Early", messageId="m"))
    first = next_turn(transcript)
    assert first.tool_calls[0].status == "cancelled"
    second = apply(transcript, tool("t", status="completed"), chunk(" and late", messageId="m"))
    apply(transcript, chunk("Its own", messageId="n"))
    transcript.end("completed")
    assert (first.tool_calls[0].status, first.text) == ("completed", "Early and late")
    assert second.text == "Its own" and not second.tool_calls


def test_a_late_chunk_is_not_the_answer_of_a_cancelled_turn(transcript):
    apply(transcript, chunk("Early", messageId="m"))
    first = next_turn(transcript)
    second = apply(transcript, chunk(" and late", messageId="m"))
    transcript.read_response({"stopReason": "cancelled"})
    assert (first.text, second.text) == ("Early and late", "")


def test_a_message_between_agents_is_replaced_whole(transcript):
    for text in ("draft", "final"):
        turn = apply(
            transcript,
            {"sessionUpdate": "session_message", "messageId": "m", "content": [{"type": "text", "text": text}]},
        )
    assert [str(item.body) for item in turn.items.values()] == ["final"]


def test_a_message_to_a_subagent_shows_once_though_both_ends_report_it(transcript):
    message = {"sessionUpdate": "session_message", "messageId": "m", "content": [{"type": "text", "text": "Look"}]}
    outgoing = message | {"recipientSessionId": "child", "recipientMessageId": "m"}
    turn = apply(transcript, {"sessionUpdate": "subagent_update", "sessionId": "child"}, outgoing)
    transcript.apply(message | {"senderMessageId": "m"}, "child")
    assert [(item.id, item.parent) for item in turn.items.values()] == [("1", ""), ("2", "1")]


def test_an_agent_that_reuses_a_message_id_keeps_its_answers_apart(transcript):
    for answer in ("One", "Two", "Three"):
        apply(transcript, chunk(answer, messageId="m"), chunk("!", messageId="m"))
        transcript.read_response({"stopReason": "end_turn"})
        next_turn(transcript)
    assert [turn.text for turn in transcript.turns[:3]] == ["One!", "Two!", "Three!"]


def test_an_id_that_is_announced_again_is_a_new_call(transcript):
    apply(transcript, tool("t", "tool_call", title="Old"))
    first = next_turn(transcript)
    second = apply(transcript, tool("t", "tool_call"), tool("t", title="New"))
    assert [call.title for call in first.tool_calls + second.tool_calls] == ["Old", "New"]


def test_a_restarted_agent_may_use_its_ids_again(transcript):
    apply(transcript, chunk("Old", messageId="m"))
    first = next_turn(transcript)
    transcript.forget_agent_ids()
    assert (apply(transcript, chunk("New", messageId="m")).text, first.text) == ("New", "Old")


def test_updates_outside_turns_join_the_preamble_or_the_last_turn():
    transcript = Transcript()
    apply(transcript, chunk("Before"))
    transcript.begin(first := Turn())
    transcript.end("completed")
    apply(transcript, chunk("Between"))
    transcript.begin(second := Turn())
    apply(transcript, chunk("During"))
    assert (transcript.preamble.text, first.text, second.text) == ("Before", "Between", "During")
