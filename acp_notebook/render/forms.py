"""An agent's question: a form for its schema, or consent to open its URL."""

from html import escape

from ..model.items import Question
from ..model.json import Json, as_object, as_objects, as_text
from .cards import CARD_STYLE
from .lens import Lens
from .markup import Block, is_web_address, join, muted

_OUTCOMES = {None: "Not answered.", "accept": "Answered.", "decline": "Declined.", "cancel": "Cancelled."}
_INPUT_TYPES = {"email": "email", "uri": "url", "date": "date"}
_BOUNDS = {"minimum": "min", "maximum": "max", "minLength": "minlength", "maxLength": "maxlength"}


def _strings(value: object) -> list[str]:
    return [entry for entry in value if isinstance(entry, str)] if isinstance(value, list) else []


def _choices(schema: Json) -> dict[str, str]:
    """Each value's title."""
    titled = as_objects(schema.get("oneOf") or schema.get("anyOf"))
    return {value: value for value in _strings(schema.get("enum"))} | {
        as_text(entry.get("const")): as_text(entry.get("title")) or as_text(entry.get("const")) for entry in titled
    }


def _control(schema: Json, lens: Lens, *, required: bool) -> str:
    kind, default, needed = schema.get("type"), schema.get("default"), " required" * required
    if kind == "boolean":
        return f'<input type="checkbox"{" checked" * (default is True)}/>'
    if choices := _choices(schema):
        options = "".join(
            f'<option value="{escape(value)}"{" selected" * (value == default)}>{escape(lens.line(title))}</option>'
            for value, title in choices.items()
        )
        # JupyterLab would take its keys for commands, and `x` would cut the cell.
        return f'<select data-lm-suppress-shortcuts="true"{needed}><option value=""></option>{options}</select>'
    attributes = {name: schema[key] for key, name in _BOUNDS.items() if isinstance(schema.get(key), int | float)}
    if kind in ("number", "integer"):
        attributes |= {"type": "number", "step": 1 if kind == "integer" else "any"}
    else:
        attributes["type"] = _INPUT_TYPES.get(as_text(schema.get("format")), "text")
    if isinstance(default, str | int | float):
        attributes["value"] = lens.whole(str(default))
    written = "".join(f' {name}="{escape(str(value))}"' for name, value in attributes.items())
    return f"<input{written}{needed}/>"


def _field(name: str, schema: Json, lens: Lens, *, required: bool) -> str:
    title = escape(lens.line(as_text(schema.get("title")) or name)) + " *" * required
    hint = muted(lens.whole(as_text(schema.get("description")))).html
    if schema.get("type") != "array":
        control = _control(schema, lens, required=required)
        return f'<div data-field="{escape(name)}"><label><span>{title}</span>{control}</label>{hint}</div>'
    chosen = _strings(schema.get("default"))
    boxes = "".join(
        f'<label><span>{escape(lens.line(label))}</span><input type="checkbox" value="{escape(value)}"'
        f"{' checked' * (value in chosen)}/></label>"
        for value, label in _choices(as_object(schema.get("items"))).items()
    )
    return f'<fieldset data-field="{escape(name)}"><legend>{title}</legend>{boxes}{hint}</fieldset>'


def _form(question: Question, lens: Lens) -> str:
    schema = as_object(question.schema)
    required = _strings(schema.get("required"))
    fields = "".join(
        _field(name, as_object(entry), lens, required=name in required)
        for name, entry in as_object(schema.get("properties")).items()
    )
    accept = '<button class="acp-button acp-primary" value="accept"{}>{}</button>'
    if not question.url:
        accept = accept.format("", "Send")
    elif is_web_address(question.url):
        accept = accept.format(f' data-url="{escape(lens.whole(question.url))}"', "Open in a new tab")
    else:
        accept = ""
    return (
        f'<form class="acp-form" data-key="{escape(question.id)}">{fields}'
        f'<div class="acp-bad" role="alert">{escape(lens.whole(question.problem))}</div>'
        f'<div class="acp-choices">{accept}<button class="acp-button" value="decline" formnovalidate>Decline</button>'
        '<button class="acp-button" value="cancel" formnovalidate>Cancel</button></div></form>'
    )


def question_card(question: Question, lens: Lens) -> Block:
    """With an exact lens, the question is open and has its form."""
    asker, message, url = lens.line(question.asker), lens.cut(question.message), lens.cut(question.url)
    body = join(
        [
            Block(
                f'<div class="acp-lines"><b>{escape(asker)} asks:</b> {escape(message)}</div>',
                f"{asker} asks: {message}",
            ),
            Block(f'<pre class="acp-output"><samp>{escape(url)}</samp></pre>', url) if url else Block(),
            Block(_form(question, lens)) if lens.exact else muted(_OUTCOMES.get(question.action, "")),
        ]
    )
    return Block(f'<div class="acp-card{" acp-asking" * lens.exact}" style="{CARD_STYLE}">{body.html}</div>', body.text)
