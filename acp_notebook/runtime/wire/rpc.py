"""JSON-RPC errors and the SDK's schema. The SDK takes most of a second to import, so only calls here do that."""

from typing import Any

from ...model.json import Json

INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
UNPARSABLE = -32700
LOGIN_NEEDED = -32000
NOT_FOUND = -32002

_REQUEST_MODELS = {
    "initialize": "InitializeRequest",
    "session/new": "NewSessionRequest",
    "session/load": "LoadSessionRequest",
    "session/resume": "ResumeSessionRequest",
    "session/fork": "ForkSessionRequest",
    "session/prompt": "PromptRequest",
}


class Refusal(Exception):
    """Our error response to an agent's request."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def parse(model: str, params: Json) -> Any:
    """The SDK's model of that name. Its connection answers a failure here with -32602."""
    from acp import schema

    return getattr(schema, model).model_validate(params)


def checked(method: str, params: Json) -> Json:
    """The parameters of a request of ours, once the SDK's schema has accepted them."""
    if method in _REQUEST_MODELS:
        parse(_REQUEST_MODELS[method], params)
    return params
