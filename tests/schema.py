"""Generates the report's JSON Schema from its types: `python -m tests.schema` rewrites the shipped file."""

import json
from pathlib import Path

import msgspec

from pytest_relaycheck.report.model import Report

PATH = Path(__file__).parents[1] / "pytest_relaycheck/report/report.schema.json"


def _without_prose(node):
    """Docstrings are for the code's readers, and Python versions indent them differently."""
    if isinstance(node, dict):
        return {
            k: _without_prose(v) for k, v in node.items() if not (k == "description" and isinstance(v, str))
        }
    return node


def generate():
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **_without_prose(msgspec.json.schema(Report)),
    }


if __name__ == "__main__":
    PATH.write_text(json.dumps(generate(), indent=1) + "\n", "utf-8")
