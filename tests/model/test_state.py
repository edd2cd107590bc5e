import pytest
from support.updates import update

from acp_notebook.model.errors import UsageError
from acp_notebook.model.state import Choice, Option
from acp_notebook.model.turn import Turn

MODES = {"currentModeId": "ask", "availableModes": [{"id": "ask", "name": "Ask"}, {"id": "auto", "name": "Auto"}]}
MODELS = {"currentModelId": "old", "availableModels": [{"modelId": "old", "name": "Old"}]}
MODEL_OPTION = {
    "id": "llm",
    "category": "model",
    "type": "select",
    "currentValue": "big-1",
    "options": [{"group": "g", "options": [{"value": "big-1", "name": "Big"}, {"value": "small-1", "name": "Small"}]}],
}


def test_older_modes_and_models_are_options_with_their_own_methods(transcript):
    transcript.read_options({"modes": MODES, "models": MODELS})
    found = [(option.label, option.method) for option in transcript.state.options]
    assert found == [("Ask", "session/set_mode"), ("Old", "session/set_model")]


def test_a_config_option_wins_over_the_older_form(transcript):
    transcript.read_options({"modes": MODES, "models": MODELS, "configOptions": [MODEL_OPTION, {"type": "slider"}]})
    assert [option.id for option in transcript.state.options] == ["llm", "mode"]
    assert transcript.state.label("model") == "Big"


def test_only_a_change_of_mode_is_reported(transcript, events):
    transcript.read_options({"modes": MODES})
    events.clear()
    for mode in ("ask", "auto", "auto"):
        transcript.apply(update("current_mode_update", currentModeId=mode))
    assert [event.type for event in events] == ["mode.updated", "config.updated"]
    assert transcript.state.label("mode") == "Auto"


def test_the_agents_response_overrules_the_chosen_value(transcript):
    transcript.read_options({"configOptions": [MODEL_OPTION]})
    transcript.read_options({}, ("model", "small-1"))
    assert transcript.state.label("model") == "Small"
    transcript.read_options({"configOptions": [MODEL_OPTION]}, ("model", "small-1"))
    assert transcript.state.label("model") == "Big"


def test_a_value_is_found_by_id_before_name_and_a_miss_lists_the_choices():
    choices = (Choice("large", "Fast"), Choice("fast", "Quick one"))
    option = Option(id="model", name="Model", category="model", value="large", choices=choices)
    assert [option.resolve(name) for name in ("fast", "QUICK ONE", "Large")] == ["fast", "fast", "large"]
    with pytest.raises(UsageError, match=r"Did you mean 'large'\? Choose from: large, fast"):
        option.resolve("lrage")


def test_a_switch_takes_on_and_off():
    option = Option(id="fast", name="Fast", category="", value=False)
    assert [option.resolve(value) for value in ("ON", True, "off", "false")] == [True, True, False, False]
    with pytest.raises(UsageError, match="on, off"):
        option.resolve("maybe")


def test_each_turn_gets_its_share_of_tokens_and_of_a_cumulative_cost(transcript):
    for amount in (0.1, 0.3, 0.05):  # The last is from an agent that has started again.
        transcript.apply(update("usage_update", cost={"amount": amount, "currency": "USD"}))
        transcript.read_response({"stopReason": "end_turn", "usage": {"inputTokens": 7}})
        transcript.end("completed")
        transcript.begin(Turn())
    shares = [(turn.usage.cost, turn.usage.input_tokens) for turn in transcript.turns[:3]]
    assert shares == [(0.1, 7), (0.2, 7), (0.05, 7)]
    total = transcript.state.usage
    assert (total.cost, total.currency, total.input_tokens, total.output_tokens) == (0.35, "USD", 21, None)


def test_a_spurious_zero_does_not_erase_the_context_use(transcript):
    transcript.apply(update("usage_update", used=50, size=100))
    transcript.apply(update("usage_update", used=0))
    assert (transcript.state.usage.context_used, transcript.state.usage.context_size) == (50, 100)


def test_a_subagent_does_not_change_the_sessions_state(transcript):
    transcript.apply(update("session_info_update", title="Ours"))
    transcript.apply(update("session_info_update", title="Theirs"), subagent="child")
    transcript.apply(update("session_info_update"))
    assert transcript.state.title == "Ours"
