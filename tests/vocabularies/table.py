"""Verifies the shipped table of token counts against the real vocabularies; --write regenerates it."""

import argparse
import json
import random
import sys
from pathlib import Path

from . import IN_TABLE, load
from .formats import Count

PATH = Path(__file__).parents[2] / "pytest_relaycheck" / "knowledge" / "token_counts.json"


def read() -> dict:
    return json.loads(PATH.read_bytes())


def write(table: dict) -> None:
    """One line for each key and each tokenizer, so that a diff shows which row changed."""

    def lines(mapping: dict) -> str:
        return ",\n".join(
            f'"{key}":{json.dumps(value, ensure_ascii=False, separators=(",", ":"))}'
            for key, value in mapping.items()
        )

    pool = {key: value for key, value in table.items() if key != "tokenizers"}
    PATH.write_bytes(f'{{\n{lines(pool)},\n"tokenizers":{{\n{lines(table["tokenizers"])}\n}}\n}}\n'.encode())


def message(table: dict, head: str, segments: list[str]) -> str:
    return table["sep"].join([table["heads"][head], *segments, table["tail"]])


def measure(table: dict, count: Count) -> dict:
    base = {head: count(message(table, head, [])) for head in table["heads"]}
    cost = [count(message(table, "ok", [segment])) - base["ok"] for segment in table["segments"]]
    return {"base": base, "cost": cost}


def mispredicted(table: dict, row: dict, count: Count, compositions: int) -> list[str]:
    """The seeded random messages, under every head, whose count is not the sum that the row predicts."""
    rng = random.Random(0)
    cost = dict(zip(table["segments"], row["cost"], strict=True))
    wrong = []
    for _ in range(compositions):
        segments = rng.choices(table["segments"], k=rng.randint(1, 40))
        for head, base in row["base"].items():
            text = message(table, head, segments)
            if count(text) != base + sum(cost[segment] for segment in segments):
                wrong.append(text)
    return wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="store the measured rows if they are sound")
    parser.add_argument("--compositions", type=int, default=1000, help="random messages for each head")
    options = parser.parse_args()

    table, rows, problems = read(), {}, []
    for name in IN_TABLE:
        count = load(name)
        row = measure(table, count)
        wrong = mispredicted(table, row, count, options.compositions)
        print(f"{name:14} base {row['base']}, {len(wrong)} messages mispredicted", flush=True)
        if wrong:
            problems.append(f"{name} is not additive on {min(wrong, key=len)!r}")
        problems += [f"{name} counts like {other}" for other in rows if rows[other]["cost"] == row["cost"]]
        rows[name] = row

    if not options.write:
        shipped = table["tokenizers"]
        stale = [name for name in rows | shipped if rows.get(name) != shipped.get(name)]
        problems += [f"{name} differs from the table; --write regenerates it" for name in stale]
    elif not problems:
        write(table | {"tokenizers": rows})
    print("\n".join(problems) or f"{PATH.name} agrees with {len(rows)} vocabularies")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
