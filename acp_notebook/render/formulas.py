"""TeX as MathML."""

import re
from html import escape, unescape

_LONGEST = 4_000
# A few macros can expand to any size.
_DEFINITION = re.compile(r"\\(?:def|let|(?:re)?new(?:command|environment)|Declare)")
_ATTRIBUTES = re.compile(
    r"accent(under)?|column(align|lines|spacing)|display(style)?|fence|form|largeop|linethickness|mathvariant"
    r"|movablelimits|notation|row(lines|spacing)|scriptlevel|separator|stretchy"
)
_LENGTH = re.compile(r"-?\d(\.\d+)?e[mx]")


def _mathml(tex: str, *, display: bool) -> str:
    from xml.etree.ElementTree import tostring

    from latex2mathml.converter import convert_to_element

    # The library's own serialiser leaves `\text{<b>}` unescaped, and passes `\href` and `\style` on.
    root = convert_to_element(tex, display="block" if display else "inline")
    for element in root.iter():
        element.text = element.text and unescape(element.text)
        element.attrib = {
            name: value
            for name, value in element.attrib.items()
            if _ATTRIBUTES.fullmatch(name) or (name not in ("href", "style", "class") and _LENGTH.fullmatch(value))
        }
    if display:
        root.set("tabindex", "0")  # A wide one scrolls.
    return tostring(root, encoding="unicode", short_empty_elements=False)


def formula(tex: str, fence: str) -> str:
    """An untrusted notebook drops MathML's tags and our stylesheet, and so shows the source in its place."""
    source = escape(f"{fence}{tex}{fence}")
    try:
        mathml = "" if len(tex) > _LONGEST or _DEFINITION.search(tex) else _mathml(tex, display=fence == "$$")
    except Exception:  # The library's errors have no common base.
        mathml = ""
    if not mathml:
        return source
    return f'<span class="acp-math" style="display:none">{mathml}</span><span class="acp-tex">{source}</span>'
