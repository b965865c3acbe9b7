"""The format of tests/sql/*.test, which docs/sql.md describes: reading cases, and showing rows as they do."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parents[1] / "sql"
DATA = FOLDER / "data"
DIVIDER = "----"

# A JSON object as its pairs, since column names may repeat.
Row = tuple[tuple[str, Any], ...]


@dataclass
class Case:
    line: int
    comments: list[str]
    words: list[str]
    sql: str
    expected: list[str]

    @property
    def fails(self) -> bool:
        return self.words[:2] == ["statement", "error"]

    def show(self, rows: list[Row]) -> list[str]:
        """The lines that this case expects if its query gives these rows."""
        lines = [" ".join(show_value(value) for _, value in row) for row in rows]
        names = [name for name, _ in rows[0]] if "names" in self.words and rows else []
        return names + (sorted(lines) if "rowsort" in self.words else lines)


def show_value(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return "[" + ", ".join(show_value(item) for item in value) + "]"
    if isinstance(value, tuple):
        return "{" + ", ".join(f"{name}: {show_value(item)}" for name, item in value) + "}"
    is_plain = value and value != "NULL" and value.isprintable() and " " not in value
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)


def parse_row(line: str) -> Row:
    """Numbers stay text, so that their spelling is checked too."""
    row: Row = json.loads(line, object_pairs_hook=tuple, parse_float=str, parse_int=str)
    return row


def read_cases(path: Path) -> list[Case]:
    cases = []
    line = 1
    for block in path.read_text(encoding="utf-8").rstrip("\n").split("\n\n"):
        lines = block.split("\n")
        start = next(i for i, text in enumerate(lines) if not text.startswith("#"))
        end = lines.index(DIVIDER) if DIVIDER in lines else len(lines)
        case = Case(
            line + start, lines[:start], lines[start].split(), "\n".join(lines[start + 1 : end]), lines[end + 1 :]
        )
        if not case.fails and case.words[0] != "query":
            raise ValueError(f"{path}:{case.line}: a case starts with 'query' or 'statement error'")
        cases.append(case)
        line += len(lines) + 1
    return cases


def write_cases(path: Path, cases: list[Case]) -> None:
    blocks = []
    for case in cases:
        answer = [DIVIDER, *case.expected] if case.expected or not case.fails else []
        blocks.append("\n".join([*case.comments, " ".join(case.words), case.sql, *answer]) + "\n")
    path.write_text("\n".join(blocks), encoding="utf-8")
