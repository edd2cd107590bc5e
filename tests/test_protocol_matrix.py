"""docs/protocol.md, held against the SDK's lists and the reducer."""

import re
from pathlib import Path
from typing import get_args

from acp import meta, schema

from acp_notebook.model.transcript import Transcript

PAGE = (Path(__file__).parents[1] / "docs/protocol.md").read_text(encoding="utf-8")


def support(*headings):
    sections = (PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0] for heading in headings)
    return dict(re.findall(r"^\| `(.+?)` \| (yes|raw|no) \|", "\n".join(sections), re.MULTILINE))


def test_the_matrix_has_every_method_of_the_sdk():
    both = meta.PROTOCOL_METHODS.values()
    to_agent = {*meta.AGENT_METHODS.values(), *both, "session/set_model"}
    assert set(support("Methods that we call", "In both directions")) == to_agent
    assert set(support("Methods that the agent calls", "In both directions")) == {*meta.CLIENT_METHODS.values(), *both}


def test_the_matrix_has_every_update_of_the_sdk_and_says_which_are_understood():
    variants = get_args(schema.SessionNotification.model_fields["update"].annotation)
    names = [get_args(variant.model_fields["session_update"].annotation)[0] for variant in variants]
    assert support("Updates") == {
        name: "yes" if Transcript().apply({"sessionUpdate": name}) else "no" for name in names
    }
