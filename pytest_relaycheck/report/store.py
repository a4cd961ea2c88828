"""Reading and writing report.json."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from .model import SCHEMA_VERSION, Report

MAX_REPORT_BYTES = 512 * 2**20


class UnreadableReport(Exception):
    """Its message names the file and the cause."""


class _Head(msgspec.Struct):
    tool: Any = None
    schema_version: int | None = None


def write_atomically(path: Path, pieces: Iterable[bytes]) -> None:
    """A reader, or a crash, finds the old file or the new one and never half of either."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def encode_report(report: Report) -> Iterator[bytes]:
    """Indented as relaycheck's is, but for the evidence: that is most of the file, and few people read it."""
    for position, name in enumerate(report.__struct_fields__):
        value = msgspec.json.encode(getattr(report, name))
        yield b'%s\n  "%s": ' % (b"," if position else b"{", name.encode())
        yield value if name == "evidence" else msgspec.json.format(value).replace(b"\n", b"\n  ")
    yield b"\n}"


def _decode(path: Path, text: str, kind: Any) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UnreadableReport(f"{path} is damaged or is not a report.json: {error}") from None


def read_report(path: Path) -> Report | dict[str, Any]:
    """Ours comes back as a `Report`, and relaycheck's own as plain JSON."""
    path = path / "report.json" if path.is_dir() else path
    try:
        if path.stat().st_size > MAX_REPORT_BYTES:
            raise UnreadableReport(f"{path} is over {MAX_REPORT_BYTES >> 20} MiB")
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise UnreadableReport(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UnreadableReport(f"{path} is not UTF-8 text; use the report.json as it was written") from None
    head = _decode(path, text, _Head)
    if head.tool != "relaycheck":
        raise UnreadableReport(f"{path} is not a report from pytest-relaycheck or relaycheck")
    if (head.schema_version or 0) > SCHEMA_VERSION:
        raise UnreadableReport(
            f"{path} is from a newer pytest-relaycheck (format {head.schema_version}); upgrade"
        )
    report: Report | dict[str, Any] = _decode(path, text, dict if head.schema_version is None else Report)
    return report


def load_report(path: Path) -> Report:
    report = read_report(path)
    if not isinstance(report, Report):
        raise UnreadableReport(f"{path} is from relaycheck itself, which stores no evidence to judge again")
    return report
