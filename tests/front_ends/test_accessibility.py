"""axe-core on our own elements in JupyterLab. ACP_NOTEBOOK_TEST_AXE names its `axe.min.js`."""

import os

import pytest
from playwright.sync_api import expect
from support.simulator import ask, cell, request

AXE = os.environ.get("ACP_NOTEBOOK_TEST_AXE")
pytestmark = pytest.mark.skipif(not AXE, reason="ACP_NOTEBOOK_TEST_AXE is not set")

FIELDS = {
    "station": {"type": "string", "description": "Where it was measured"},
    "days": {"type": "integer"},
    "unit": {"type": "string", "enum": ["C", "F"]},
    "drop gaps": {"type": "boolean"},
    "sensors": {"type": "array", "items": {"type": "string", "enum": ["roof", "mast"]}},
}
FORM = request("elicitation/create", message="Which?", requestedSchema={"properties": FIELDS, "required": ["station"]})
WIDE = f"{'| reading ' * 20}|\n{'|-' * 20}|\n{'| 1 ' * 20}|\n\n$${'x + ' * 60}1$$"
CELLS = [
    "%load_ext acp_notebook\n%acp start simulator",
    *(f"%%acp\n/scenario {name}" for name in ("tour", "failure", "notices")),
    "%acp history",
    cell({"say": WIDE}, {"parallel": [ask(), FORM]}),
]
AUDIT = """async () => {
    for (const card of document.querySelectorAll(".acp details")) card.open = true;
    return axe.run(".acp");
}"""


def serious_findings(page):
    results = page.evaluate(AUDIT)
    # axe passes over what is hidden, so a page that showed nothing would have no findings.
    assert results["passes"]
    return [
        (node["html"], node["failureSummary"])
        for rule in results["violations"]
        if rule["impact"] in {"serious", "critical"}
        for node in rule["nodes"]
    ]


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 480)])
def test_the_live_view_and_the_saved_transcript_have_no_serious_finding(lab, theme, width):
    notebook = lab.open(CELLS, theme=theme)
    # Tall, since JupyterLab hides the cells that are out of view.
    notebook.page.set_viewport_size({"width": width, "height": 4500})
    notebook.page.add_script_tag(path=AXE)
    notebook.run_all()
    live = notebook.output(5).locator(".acp-live")
    expect(live.locator(".acp-asking")).to_have_count(2)
    assert serious_findings(notebook.page) == []

    live.get_by_role("button", name="Stop").click()
    notebook.wait_idle()
    expect(live).to_have_count(0)
    assert serious_findings(notebook.page) == []
