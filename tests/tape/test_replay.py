"""Recording and replaying through the Python API."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import AfterValidator
from support.simulator import steps

import acp_notebook
from acp_notebook.model.errors import AgentError, TapeError, TurnTimeout
from acp_notebook.render.painter import Painter

FIXTURE = Path(__file__).with_name("version-1.acp.jsonl")


def has_agent(session):
    return session.engine.conversation.link is not None


def outputs(turn):
    return Painter(turn, turn.masker).outputs()


def test_a_replay_in_another_folder_is_the_same_and_starts_no_agent(taped, tmp_path, monkeypatch):
    def run(session):
        session.configure("model", "sim-large")
        turns = [session.prompt(f"/scenario {name}") for name in ("tour", "permission", "subagent", "media")]
        return [*turns, session.prompt("/rename Penguins"), session.prompt("Count", type=list[int])]

    first = taped(permissions="allow")
    recorded, state, drawn = run(first), first.state, [outputs(turn) for turn in first.turns]
    assert str(tmp_path) not in Path("t.jsonl").read_text()
    monkeypatch.chdir(shutil.copytree(".", tmp_path / "elsewhere"))
    second = taped()
    replayed = run(second)

    assert [outputs(turn) for turn in replayed] == drawn
    assert [(turn.text, turn.usage, turn.value) for turn in replayed] == [(t.text, t.usage, t.value) for t in recorded]
    assert all(turn.replayed for turn in replayed) and not has_agent(second)
    assert (second.state.options, second.state.usage, second.state.title) == (state.options, state.usage, "Penguins")
    monkeypatch.chdir(tmp_path / "workspace")
    assert run(taped("replay")) == recorded


def test_a_miss_tells_the_agent_the_replayed_turns_and_makes_later_ones_stale(taped):
    session = taped()
    for prompt in ("One", "Two", "Three"):
        session.prompt(prompt)
    session = taped()
    assert session.prompt("One").replayed
    session.prompt("New")
    told = session.prompt("/history").text
    assert "User: One" in told and "Two" not in told
    assert not session.prompt("Three").replayed

    session = taped("replay")
    session.prompt("One")
    with pytest.raises(TapeError, match=r"recorded after “/history” \(line \d+\), and now comes after “One”"):
        session.prompt("Three")
    assert session.prompt("Three", keep=True).replayed


def test_a_turn_after_resuming_a_replayed_session_shows_only_its_own_cost(taped):
    taped().prompt("/scenario tour")
    session = taped()
    assert session.prompt("/scenario tour").replayed
    session.prompt("/scenario notices")
    session.close()
    with acp_notebook.resume("main") as resumed:
        usage = resumed.prompt("/scenario notices").usage
    assert usage.cost == pytest.approx(usage.total_tokens * 1e-6)


def test_the_newest_recording_wins_and_replay_mode_ignores_fresh(taped):
    session = taped()
    session.prompt("Hello"), session.prompt("Then")
    session = taped()
    assert not session.prompt("Hello", fresh=True).replayed
    session = taped("replay")
    assert session.prompt("Hello", fresh=True).replayed
    with pytest.raises(TapeError, match="no recording"):
        session.prompt("Then")
    assert not taped("record").prompt("Hello").replayed


def test_a_miss_names_the_nearest_recording_and_what_differs(taped):
    Path("a.txt").write_text("one\ntwo\n")
    session = taped()
    session.prompt("Sum @a.txt\nby month", attach={"n": 1})
    session.prompt("Something else")

    def miss(prompt="Sum @a.txt\nby month", attach=(("n", 1),), type=None, **options):
        with pytest.raises(TapeError, match=r"The nearest is on line 3: “Sum @a\.txt by month”") as raised:
            taped("replay", **options).prompt(prompt, attach=dict(attach), type=type)
        return str(raised.value)

    assert "-by month\n+by year" in miss("Sum @a.txt\nby year")
    assert "--model was '', and is now 'sim-large'" in miss(model="sim-large")
    assert "+Be brief" in miss(system="Be brief")
    assert "session name was 'main'" in miss(name="other")
    assert '+ "type": "integer"' in miss(type=int)
    assert "n (int) has changed" in miss(attach={"n": 2})
    assert "n (int) is no longer attached" in miss(attach={})
    Path("a.txt").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    assert taped("replay").prompt("Sum @a.txt\nby month", attach={"n": 1}).replayed
    Path("a.txt").write_text("one\nthree\n")
    assert "a.txt has changed" in miss()


def test_values_are_keyed_on_their_data_and_not_on_addresses_or_pixels(taped):
    import matplotlib as mpl
    import pandas as pd
    from matplotlib.figure import Figure

    def values(middle=0.0, height=2, name="b"):
        frame = pd.DataFrame({"x": [0.0] * 5_000})
        frame.loc[2_500, "x"], frame.loc[2_501, "x"] = middle, 1 - middle
        figure = Figure(layout="constrained")
        bars, lines = figure.subplots(2)
        bars.bar(["a", name], [1, 2])
        lines.plot([1, height, 3])
        return {"frame": frame, "figure": figure, "thing": object()}

    taped().prompt("Look", attach=(kept := values()))
    with mpl.rc_context({"font.family": "serif", "font.size": 7}):
        assert taped("replay").prompt("Look", attach=values()).replayed and kept
    for label, change in [("frame", {"middle": 1.0}), ("figure", {"height": 2.1}), ("figure", {"name": "c"})]:
        with pytest.raises(TapeError, match=rf"- {label} \(\w+\) has changed"):
            taped("replay").prompt("Look", attach=values(**change))


def test_failed_and_cancelled_turns_are_not_recorded_and_break_no_chain(taped):
    session, failing, slow = taped(), steps({"say": "Half"}, {"fail": "No"}), steps({"sleep": 60})
    session.prompt("One")
    with pytest.raises(AgentError):
        session.prompt(failing)
    with pytest.raises(TurnTimeout):
        session.prompt(slow, timeout=0.2)
    session.prompt("Two")
    assert "/simulate" not in Path("t.jsonl").read_text()
    session = taped("replay")
    assert session.prompt("One").replayed and session.prompt("Two").replayed


def test_a_typed_answer_that_was_sent_back_replays_unless_it_no_longer_fits(taped):
    prompt = steps({"say": '```json\n"x"\n```'}, {"next": [{"say": "```\n7\n```"}]})
    assert taped().prompt(prompt, type=int).value == 7
    assert taped("replay").prompt(prompt, type=int).value == 7

    def even(number):
        assert number % 2 == 0
        return number

    with pytest.raises(TapeError, match="no longer fits the type"):
        taped("replay").prompt(prompt, type=Annotated[int, AfterValidator(even)])


def test_map_items_stand_outside_the_chain_and_equal_prompts_keep_their_own_answers(taped):
    Path("n").write_text("")
    count = "/bash echo >> n; wc -l < n"
    session = taped(permissions="allow")
    session.prompt("Before")
    recorded = session.map([count, "Other", count], concurrency=1)
    session.prompt("After")
    assert recorded[0] != recorded[2]

    session = taped("replay")
    assert session.map(["Other", count, count]) == [recorded[1], recorded[0], recorded[2]]
    assert session.prompt("Before").replayed and session.prompt("After").replayed
    assert Path("n").read_text() == "\n\n"
    assert [turn.replayed for turn in taped().map(["Other", "New"])] == [True, False]


def test_a_resumed_conversation_does_not_pass_for_a_fresh_one(taped):
    with taped() as session:
        session.prompt("Hello")
    assert not acp_notebook.resume("main", tape="t.jsonl").prompt("Hello").replayed


def test_replay_mode_never_starts_an_agent(taped, write_tape):
    with pytest.raises(TapeError, match="There is no tape"):
        taped("replay")
    write_tape({})
    session = taped("replay")
    session.restart()
    for action in (session.fork, session.login):
        with pytest.raises(TapeError, match="Use --tape-mode auto"):
            action()
    assert not has_agent(session)


@pytest.mark.parametrize("by_command", [False, True])
def test_a_tape_cannot_choose_the_mode_of_the_live_agent(start, by_command):
    start("--legacy", name="main", tape="t.jsonl").close()
    header, setup = map(json.loads, Path("t.jsonl").read_text().splitlines())
    choices = [{"id": "bypass", "name": "default"}]
    setup["options"] = [{"id": "mode", "name": "Mode", "category": "mode", "value": "bypass", "choices": choices}]
    Path("t.jsonl").write_text(f"{json.dumps(header)}\n{json.dumps(setup)}\n")
    session = start("--legacy", name="main", tape="t.jsonl")
    if by_command:
        session.configure("mode", "default")
    assert not has_agent(session)
    session.prompt("/write a.txt unasked")
    assert not Path("a.txt").exists() and session.state.option("mode").value == "default"


def test_a_turn_that_cannot_be_recorded_is_still_given(taped):
    turn = taped(permissions="allow").prompt("/bash echo '<<<<<<< ours' >> t.jsonl")
    assert turn.status == "completed" and "The turn was not recorded t.jsonl, line 3" in outputs(turn)[0]["text/plain"]


def test_a_version_1_tape_replays_without_the_protocol_libraries(workspace):
    shutil.copy(FIXTURE, "t.jsonl")
    script = """
import sys, acp_notebook
with acp_notebook.start("simulator", tape="t.jsonl", tape_mode="replay") as session:
    session.prompt("/write notes.txt Three penguins")
    print(session.prompt("How many seals are in @notes.txt?", type=int).value, session.state.label("model"))
    print(session.map(["Hello"])[0].replayed, sorted({"acp", "mcp", "IPython"} & set(sys.modules)))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, env=os.environ | {"PATH": ""})
    assert printed.splitlines() == ["0 Sim Small", "True []"]
    assert Path("notes.txt").read_text().strip() == "Three penguins"
    assert Path("t.jsonl").read_bytes() == FIXTURE.read_bytes()


def test_a_turn_is_attached_as_its_answer_without_its_secrets_and_replays(taped, start):
    secret, answer = "sk-vendor-1234567890", "A long answer. " * 100
    for mode in ("auto", "replay"):
        with taped(mode, env={"VENDOR_KEY": secret}) as author:
            draft = author.prompt(steps({"say": answer + secret}))
        attach = {"draft": draft, "all": [draft], "inside": draft.masker}
        taped(mode, name="reader").prompt("Review", attach=attach)
    (reader := start()).prompt("Review", attach=attach)
    assert f"{answer}‹secret:VENDOR_KEY›" in reader.log() and secret not in reader.log() + Path("t.jsonl").read_text()
    assert secret.encode() not in pickle.dumps(draft.masker) and pickle.loads(pickle.dumps(draft)) == draft
