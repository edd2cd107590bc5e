"""Elicitation: the agent asks the user to fill in a form or to open a URL."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from ...model.items import Question
from ...model.json import Json, as_object, as_objects, as_text
from ...model.text import plain
from ...model.turn import Turn
from ..context import Context
from ..loop import spawn
from ..wire import rpc

Action = Literal["accept", "decline", "cancel"]
Answer = tuple[Action, Json]


def _problem(schema: Json | None, content: Json) -> str:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    try:
        # An empty registry, so that a `$ref` in the agent's schema fetches nothing.
        for error in Draft202012Validator(schema or {}, registry=Registry()).iter_errors(content):
            # Only `required` has a message that does not repeat the answer.
            rule = error.message if error.validator == "required" else f"{error.validator} is {error.validator_value}"
            return ": ".join([*map(str, error.path), rule])
    except Exception:
        return ""  # The schema itself is broken, and the agent checks the answers again.
    return ""


class Questions:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._open: dict[tuple[int, str], asyncio.Future[Answer]] = {}

    async def create(self, params: Json) -> Json:
        mode, url = params.get("mode", "form"), as_text(params.get("url"))
        if mode != "form" and not (mode == "url" and url.startswith(("https://", "http://"))):
            raise rpc.Refusal(rpc.INVALID_PARAMS, "Only forms and http(s) URLs are supported.")
        transcript = self._context.transcript
        question = Question(
            id=transcript.next_id(),
            asker=self._context.agent_name,
            message=as_text(params.get("message")),
            schema=as_object(params.get("requestedSchema")) if mode == "form" else None,
            url=url if mode == "url" else "",
        )
        turn, key = transcript.current, (id(transcript.current), question.id)
        answered = self._open[key] = asyncio.get_running_loop().create_future()
        transcript.put(question)
        asking = spawn(self._consult(turn, question))
        answer: Answer = ("cancel", {})
        try:
            answer = await answered
        finally:
            asking.cancel()
            del self._open[key]
            transcript.put(replace(question, action=answer[0]), turn)
        return {"action": answer[0], **({"content": answer[1]} if answer[0] == "accept" and mode == "form" else {})}

    def answer(self, turn: Turn, question_id: str, action: Action, content: Json) -> str:
        """Take an answer. One that does not fit the form leaves it open, and the reason is returned."""
        answered, question = self._open.get((id(turn), question_id)), turn.items.get(question_id)
        if not answered or answered.done() or not isinstance(question, Question):
            return ""
        if problem := _problem(question.schema, content) if action == "accept" else "":
            self._context.transcript.put(replace(question, problem=problem), turn)
        else:
            answered.set_result((action, content))
        return problem

    def cancel_open(self) -> None:
        for answered in self._open.values():
            if not answered.done():
                answered.set_result(("cancel", {}))

    async def _consult(self, turn: Turn, question: Question) -> None:
        handler, desk = self._context.options.questions, self._context.desk
        try:
            if handler:
                content = await self._context.call_back(handler, question)
                if problem := self.answer(turn, question.id, "decline" if content is None else "accept", content or {}):
                    raise ValueError(problem)
            elif not await desk.watching():
                while problem := self.answer(turn, question.id, *await self._ask_on_stdin(question)):
                    await desk.say(plain(problem))
        except Exception as error:
            self._context.transcript.notify("The question could not be answered", repr(error), "error")
            self.answer(turn, question.id, "cancel", {})

    async def _ask_on_stdin(self, question: Question) -> Answer:
        desk = self._context.desk
        lead = "\n".join(filter(None, [f"{question.asker} asks: {question.message}", question.url, ""])) + "\n"
        content: Json = {}
        for name, field in as_object(as_object(question.schema).get("properties")).items():
            field = as_object(field)
            reply = await desk.read_line(plain(f"{lead}{field.get('title') or name}{_hint(field)}: "))
            if reply is None:
                return "cancel", {}
            lead = ""
            if reply.strip() or field.get("default") is not None:
                content[name] = _typed(reply.strip(), field) if reply.strip() else field["default"]
        closing = "If you agree, open it and type y" if question.url else "Type y to send, or anything else to decline"
        reply = await desk.read_line(plain(f"{lead}{closing}: "))
        return "cancel" if reply is None else "accept" if reply.strip().lower() in ("y", "yes") else "decline", content


def _hint(field: Json) -> str:
    source = as_object(field.get("items")) or field
    titled = as_objects(source.get("oneOf") or source.get("anyOf"))
    choices = source.get("enum") or [choice.get("const") for choice in titled]
    kind = {"boolean": "true or false", "array": "comma-separated"}.get(as_text(field.get("type")))
    parts = [part for part in (kind, ", ".join(map(str, choices))) if part]
    return f" ({': '.join(parts)})" if parts else ""


def _typed(reply: str, field: Json) -> Any:
    if field.get("type") == "array":
        return [part.strip() for part in reply.split(",")]
    if field.get("type") != "string":
        with suppress(ValueError):
            return json.loads(reply.lower())
    return reply
