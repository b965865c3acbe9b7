"""The option by which the slow, sanitized build runs fewer cases."""

import random
from collections import defaultdict


def pytest_addoption(parser):
    parser.addoption("--thin", action="store_true", help="run a quarter of the cases of each test that has over 8")


def pytest_collection_modifyitems(config, items):
    cases = defaultdict(list)
    for item in items if config.getoption("thin") else []:
        cases[item.path, item.originalname].append(item)
    left_out = set()
    for group in (group for group in cases.values() if len(group) > 8):
        # Not by a stride, which could always fall on the same value of the last parameter.
        left_out.update(random.Random(0).sample(group, len(group) * 3 // 4))
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]
