"""The stylesheet, and the root element that it applies to."""

import re
from functools import cache
from importlib.resources import files

# The other two classes keep MathJax 3 (JupyterLab) and MathJax 2 (nbconvert) away from "$5 and $10".
ROOT_CLASSES = "acp mathjax_ignore tex2jax_ignore"
_COPY = (
    "let b=event.target;if(b.matches('.acp-copy'))navigator.clipboard.writeText(b.nextSibling.textContent)"
    ".then(function(){b.textContent='Copied';setTimeout(function(){b.textContent='Copy'},1500)})"
)
_SECTION = re.compile(r"/\* if (.+?) \*/")


def minify(css: str) -> str:
    css = re.sub(r"\s+", " ", re.sub(r"/\*.*?\*/", "", css, flags=re.DOTALL))
    return re.sub(r" ?([{};,>]) ?|(:) ", r"\1\2", css).replace(";}", "}").strip()


@cache
def _sections() -> list[tuple[str, str]]:
    """Rules, each with the text that HTML must hold to need them."""
    parts = ["", *_SECTION.split(files(__package__).joinpath("transcript.css").read_text("utf-8"))]
    return [(needle, minify(rules)) for needle, rules in zip(parts[::2], parts[1::2], strict=True)]


def all_rules() -> str:
    return "".join(rules for _, rules in _sections())


def stylesheet_for(html: str) -> str:
    """Each output carries its own, so it has only the sections that it needs."""
    needed = (rules for needles, rules in _sections() if any(needle in html for needle in needles.split(" or ")))
    return f"<style>{''.join(needed)}</style>"


def transcript(html: str, *, can_copy: bool = True) -> str:
    handler = f' onclick="{_COPY}"' if can_copy and 'class="acp-copy"' in html else ""
    return f'<div class="{ROOT_CLASSES}"{handler}>{html}</div>'
