"""The invariants that the reducer's module states, for any updates at all."""

import json
from collections import defaultdict
from itertools import pairwise

from hypothesis import example, given
from hypothesis import strategies as st
from support.updates import chunk, tool, updates

from acp_notebook.model.events import EVENT_TYPES, TextEvent
from acp_notebook.model.items import Message, Subagent
from acp_notebook.model.records import dump_turn, load_turn
from acp_notebook.model.transcript import Transcript
from acp_notebook.model.turn import Turn

steps = st.lists(st.tuples(updates, st.sampled_from(["", "", "a", "b"])), max_size=12)
conversations = st.lists(st.tuples(steps, steps, st.sampled_from(["completed", "cancelled", "failed"])), max_size=3)


def play(conversation):
    """Each entry is what arrives before a turn, what arrives during it, and how it ends."""
    transcript, events = Transcript(), []
    transcript.listen(events.append)
    for before, during, ending in conversation:
        for step in before:
            transcript.apply(*step)
        transcript.begin(turn := Turn())
        for step in during:
            transcript.apply(*step)
        transcript.end(ending)
        assert turn.status == ending
        assert all(message.done for message in turn.items_of(Message))
        assert all(call.finished for call in turn.tool_calls)
    return [transcript.preamble, *transcript.turns], events


@given(conversations)
@example([([], [(tool("t"), "unannounced")], "completed")])
def test_items_are_numbered_in_order_and_their_parents_are_in_their_turn(conversation):
    turns, _ = play(conversation)
    for turn in turns:
        assert list(turn.items) == [item.id for item in turn.items.values()]
        assert list(turn.items) == [str(number + 1) for number in range(len(turn.items))]
        assert all(isinstance(turn.items[item.parent], Subagent) for item in turn.items.values() if item.parent)


@given(conversations)
def test_the_events_are_enough_to_rebuild_every_turn(conversation):
    turns, events = play(conversation)
    items, texts = defaultdict(dict), defaultdict(str)
    for event in events:
        assert event.type in EVENT_TYPES
        if hasattr(event, "item"):
            items[event.turn.number][event.item.id] = event.item
        if isinstance(event, TextEvent) and event.type.endswith(".delta"):
            texts[event.turn.number, event.item.id] += event.text
    for turn in turns:
        assert list(items[turn.number]) == list(turn.items)
        assert all(items[turn.number][call.id] == call for call in turn.tool_calls)
        assert all(texts[turn.number, message.id] == str(message.body) for message in turn.items_of(Message))


@given(conversations)
def test_any_turn_survives_a_round_trip_through_json(conversation):
    turns, _ = play(conversation)
    assert [load_turn(json.loads(json.dumps(dump_turn(turn)))) for turn in turns] == turns


@given(st.lists(st.tuples(st.integers(0, 2), st.text(min_size=1), st.lists(st.integers(0, 20))), max_size=6))
def test_neither_chunking_nor_the_agents_ids_change_a_turn(passages):
    def reduce(split, agent_id):
        during = []
        for kind, text, cuts in passages:
            for start, end in pairwise([0, *sorted(cuts if split else ()), None]):
                piece = text[start:end]
                forms = (
                    chunk(piece, messageId=agent_id),
                    chunk(piece, "agent_thought_chunk"),
                    tool(agent_id, _meta={"terminal_output": {"data": piece}}),
                )
                during.append((forms[kind], ""))
        return play([([], during, "completed")])[0]

    assert reduce(split=True, agent_id="x") == reduce(split=False, agent_id="y")
