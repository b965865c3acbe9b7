"""Runs tests/sql/*.test through `nhctl sql`, in each configuration that must not change an answer."""

import pytest
from sql_cases import DATA, FOLDER, parse_row, read_cases

CONFIGURATIONS = {
    "default": {},
    "plain": {"NH_OPTIMIZER": "off", "NH_SIMD": "off"},
    "tiny": {"NH_BATCH_ROWS": 3, "NH_SPLIT_BYTES": 64, "NH_MEMORY": "16M"},
    "workers": {"NH_WORKERS": 2, "NH_SPLIT_BYTES": 128},
}
SEPARATOR = "SELECT 1 AS end_of_case"
SEPARATOR_ROW = (("end_of_case", "1"),)


def run_together(nhctl, cases, env):
    """The rows of each query, from one process."""
    script = "".join(f"{case.sql}\n;{SEPARATOR};" for case in cases)
    answers = [[]]
    for line in nhctl("sql", "--format", "json", script, env=env, cwd=DATA).stdout.split("\n")[:-1]:
        if (row := parse_row(line)) == SEPARATOR_ROW:
            answers.append([])
        else:
            answers[-1].append(row)
    return answers[:-1]


def files_with(wanted):
    """A parameter for each file that has such cases."""
    found = {path: [case for case in read_cases(path) if wanted(case)] for path in sorted(FOLDER.glob("*.test"))}
    return [pytest.param(path, cases, id=path.stem) for path, cases in found.items() if cases]


@pytest.mark.parametrize("configuration", CONFIGURATIONS)
@pytest.mark.parametrize(("path", "cases"), files_with(lambda case: not case.fails))
def test_queries(nhctl, path, cases, configuration):
    answers = run_together(nhctl, cases, CONFIGURATIONS[configuration])
    wrong = [
        f"{path.name}:{case.line}: {case.sql}\n  expected {case.expected}\n  got      {case.show(rows)}"
        for case, rows in zip(cases, answers, strict=True)
        if case.show(rows) != case.expected
    ]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(("path", "cases"), files_with(lambda case: case.fails))
def test_errors(nhctl, path, cases):
    wrong = []
    for case in cases:
        message = nhctl.fails("sql", case.sql, cwd=DATA)
        wanted = [f"[{case.words[2]}]", *case.expected]
        if not all(text in message for text in wanted):
            wrong.append(f"{path.name}:{case.line}: {case.sql}\n  expected {wanted}\n  got      {message}")
    assert not wrong, "\n".join(wrong)
