"""Random functions give the same values and exceptions compiled as in CPython. SEEDS=FIRST:END tries others."""

import functools
from collections import Counter

import pytest
import random_functions
from seeding import seeds

from nohassle import DataSource
from nohassle.mapreduce import planning

pytestmark = pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
SEEDS = seeds(300)


def reduce_by_key(function, pairs):
    totals = {}
    for key, value in pairs:
        totals[key] = function(totals[key], value) if key in totals else value
    return sorted(totals.items())


PLAINLY = {
    "map": lambda function, items: [function(item) for item in items],
    "filter": lambda function, items: [item for item in items if function(item)],
    "flat_map": lambda function, items: [part for item in items for part in function(item)],
    "reduce_by_key": reduce_by_key,
}


def outcome(compute, *arguments):
    """Whether it raised, and a text that tells 1 from 1.0 and True, 0.0 from -0.0, and a list from a tuple."""
    try:
        return False, repr(compute(*arguments))
    except Exception as problem:
        return True, f"{type(problem).__name__}: {problem}"


def compare(seed):
    """Runs a function on the items that it accepts, then with some that it does not. Gives the report of the first."""
    verb, source, items = random_functions.case(seed)
    scope = {}
    exec(random_functions.PRELUDE + source, scope)
    plainly = functools.partial(PLAINLY[verb], scope["f"])
    good, bad = [], []
    for item in items:
        (bad if outcome(plainly, [item])[0] else good).append(item)
    reports = []
    for chosen in [good, *([*good, item] for item in bad[:2])]:
        pipeline = getattr(DataSource(chosen), verb)(scope["f"])
        assert outcome(pipeline.tolist) == outcome(plainly, chosen), f"seed {seed}: {verb} of {chosen}\n{source}"
        reports.append(pipeline.last_run)
    return reports[0] if good else None


def test_compiled_functions_agree_with_cpython(monkeypatch):
    monkeypatch.setattr(planning, "weighs_costs", False)
    reports = [report for report in map(compare, SEEDS) if report]
    compiled = [report for report in reports if report.compiled == [True]]
    reasons = Counter(report.reasons[0] for report in reports)
    assert len(reports) > 0.8 * len(SEEDS)
    assert len(compiled) > 0.75 * len(reports), reasons.most_common(10)
    assert sum(not report.reruns for report in compiled) > 0.85 * len(compiled)
