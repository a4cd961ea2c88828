"""Tool calls and JSON replies that fit a schema."""

from __future__ import annotations

import re
from typing import Any

from ..exchange import Json, Prompt, Tool, ToolCall, parse_json, to_json

_NAMED_VALUE = re.compile(r"^[ \t*-]*([\w ]{1,40}): +(.*\S)", re.M)
_ASKS_FOR_TOOL = re.compile(r"\b(?:use|call|invoke|using)\b[^.\n]{0,40}\b(?:tool|function)s?\b", re.I)
_PROPER_NAME = re.compile(r'\b(?:in|for|of|at) "?([A-Z][a-z]+(?: [A-Z][a-z]+)?)')
_TYPES: dict[str, Any] = {
    "integer": int,
    "number": (int, float),
    "boolean": bool,
    "array": list,
    "object": dict,
}


def call_tool(prompt: Prompt) -> ToolCall | None:
    tool = _wanted_tool(prompt)
    return ToolCall(tool.name, fill(tool.schema, prompt.last("user"))) if tool else None


def _wanted_tool(prompt: Prompt) -> Tool | None:
    if not prompt.tools or prompt.tool_choice == "none":
        return None
    if prompt.tool_choice not in ("auto", "required"):
        return next((tool for tool in prompt.tools if tool.name == prompt.tool_choice), None)
    if prompt.tool_choice == "auto" and prompt.messages[-1].role == "tool":
        return None
    text = prompt.last("user").lower()

    def relevance(tool: Tool) -> int:
        words = [word for word in re.split(r"[\W_]+", tool.name.lower()) if len(word) > 3]
        return 10 * (tool.name.lower() in text) + sum(word in text for word in words)

    best = max(prompt.tools, key=relevance)
    return (
        best if prompt.tool_choice == "required" or relevance(best) or _ASKS_FOR_TOOL.search(text) else None
    )


def fill(schema: Json, text: str, fallback: str = "example") -> str:
    """A JSON object for `schema`, with the values that `text` gives in "name: value" lines."""
    given = {name.strip().lower().replace(" ", "_"): value for name, value in _NAMED_VALUE.findall(text)}
    name = _PROPER_NAME.search(text)
    return to_json(_value({"type": "object", **schema}, "", given, name[1] if name else fallback))


def _value(schema: Json, name: str, given: dict[str, str], fallback: str) -> object:
    schema = (schema.get("anyOf") or schema.get("oneOf") or [schema])[0]
    kind = schema.get("type", "string")
    kind = kind[0] if isinstance(kind, list) else kind
    text = given.get(name.lower())
    if options := [schema["const"]] if "const" in schema else schema.get("enum"):
        return next((option for option in options if str(option) == text), options[0])
    if kind == "string":
        return text or fallback
    if isinstance(value := parse_json(text or ""), _TYPES.get(kind, ())):
        return value
    if kind == "object":
        return {key: _value(part, key, given, fallback) for key, part in schema.get("properties", {}).items()}
    if kind == "array":
        items = text.split(", ") if text else [""] * max(schema.get("minItems", 1), 1)
        return [
            _value(schema.get("items", {}), name, {**given, name.lower(): item}, fallback) for item in items
        ]
    number = schema.get("minimum", min(1, schema.get("maximum", 1)))
    return {"integer": number, "number": number, "boolean": True}.get(kind)
