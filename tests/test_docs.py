"""The docs' examples run, and their reference matches the code. As a script, this rewrites that reference."""

import re
from pathlib import Path

import pytest

from acp_notebook.api.prompting import PromptOptions
from acp_notebook.api.session import BaseSession
from acp_notebook.api.starting import StartOptions
from acp_notebook.magics.magics import AcpMagics
from acp_notebook.magics.parsers import cell_parser, line_parsers
from acp_notebook.model.events import EVENT_TYPES

ROOT = Path(__file__).parents[1]
MAGICS = ROOT / "docs/magics.md"


def table(headers, rows):
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in (headers, *rows)]
    return "\n".join(f"| {line} |" for line in [lines[0], " | ".join(["---"] * len(headers)), *lines[1:]])


def spelt(action):
    value = "|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
    if action.option_strings:
        return " ".join([*action.option_strings, *[value] * (action.nargs != 0)])
    return f"[{value}]" if action.nargs == "?" else value


def options_table(parser):
    return table(("Option", "Meaning"), [(f"`{spelt(action)}`", action.help) for action in parser.flags.values()])


def reference():
    parsers, rows = line_parsers(), []
    for name, parser in parsers.items():
        shared = parsers["start"].flags if name in ("start", "resume") else ["--session"]
        flags = [f"[{spelt(action)}]" for flag, action in parser.flags.items() if flag not in shared]
        rows.append((f"`{' '.join([name, *map(spelt, parser.positionals), *flags])}`", parser.description))
    return (
        f"### `%acp`\n\nCommands on a session also take `--session NAME`.\n\n{table(('Command', 'Does'), rows)}"
        f"\n\n### `%acp start` and `%acp resume`\n\n{options_table(parsers['start'])}"
        f"\n\n### `%%acp`\n\n{options_table(cell_parser())}"
    )


def settings():
    traits = AcpMagics.class_own_traits(config=True)
    rows = [
        (f"`{name}`", f"`{trait.default()!r}`", trait.help.replace("{", "`{", 1).replace("}}", "}}`"))
        for name, trait in sorted(traits.items())
    ]
    return table(("Setting", "Default", "Meaning"), rows)


def magics_page():
    page = MAGICS.read_text("utf-8")
    for name, text in {"reference": reference(), "settings": settings()}.items():
        before, rest = page.split(f"<!-- {name} -->")
        page = f"{before}<!-- {name} -->\n{text}\n{rest[rest.index('<!-- end -->') :]}"
    return page


def test_the_reference_matches_the_parsers():
    assert MAGICS.read_text("utf-8") == magics_page(), "Run `python tests/test_docs.py`."


def test_the_api_page_names_every_option_method_and_event():
    page = (ROOT / "docs/python-api.md").read_text("utf-8")
    methods = [name for name in vars(BaseSession) if not name.startswith("_") and name not in ("engine", "closed")]
    names = [*StartOptions.__annotations__, *PromptOptions.__annotations__, *methods, *EVENT_TYPES]
    assert [name for name in names if not re.search(rf"[`.]{re.escape(name)}[`(]", page)] == []


@pytest.mark.parametrize("page", ["README.md", "docs/magics.md", "docs/python-api.md", "docs/simulator.md"])
def test_the_examples_run(kernel, page):
    examples = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)
    assert examples
    kernel.ok("%load_ext acp_notebook")
    for example in examples:
        kernel.ok(example.replace("claude-acp", "simulator"))


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


if __name__ == "__main__":
    MAGICS.write_text(magics_page(), "utf-8")
