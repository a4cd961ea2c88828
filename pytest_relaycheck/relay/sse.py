"""Server-sent events, with the time at which each arrived."""

from bisect import bisect_left
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from itertools import accumulate


def events(chunks: Sequence[tuple[float, bytes]]) -> Iterator[tuple[float, bytes]]:
    """Yield each event's data. Lines are split as bytes: `str.splitlines` also cuts at U+2028."""
    chunk_ends = list(accumulate(len(chunk) for _, chunk in chunks))
    data: list[bytes] = []
    position, arrived = 0, 0.0
    for raw in b"".join(chunk for _, chunk in chunks).splitlines(keepends=True):
        line = (raw if position else raw.removeprefix(BOM_UTF8)).rstrip(b"\r\n")
        position += len(raw)
        if line.startswith(b"data:"):
            data.append(line[5:].removeprefix(b" "))
            arrived = chunks[bisect_left(chunk_ends, position)][0]
        elif not line and data:
            yield arrived, b"\n".join(data)
            data = []
    if data:
        yield arrived, b"\n".join(data)
