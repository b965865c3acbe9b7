"""Compiled regular expressions give CPython's answers. SEEDS=FIRST:END tries other random patterns."""

import random
import re

import pytest
from against_cpython import _compile_small_lists, check, function_of, report_of  # noqa: F401
from seeding import seeds

from nohassle import TextSource

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
SEEDS = seeds(60)

EVERY_USE = """(
    (m.span(), m.groups()) if (m := p.search(x)) else None,
    (m.group(), m.end(), m.groups('-')) if (m := p.match(x)) else None,
    p.fullmatch(x) is None,
    p.findall(x),
    [(m.start(), m.groups()) for m in p.finditer(x)],
    p.sub(r'<\\g<0>>', x),
    p.sub('', x, 2),
)"""
SUBJECTS = [
    "",
    "\n",
    "ab\n",
    "a\r\nb\n\n",
    "Straße İı ſK_٣² é\u0301 ΣσςΜµ",
    "a\x1cb\xa0c\u2003d\x85",
    "日本語 😀 12",
    "a{,}]-",
]
SUBJECTS += [
    '10.0.0.1 - ann [10/Oct/2000:13:55:36] "GET /a.gif HTTP/1.0" 200 2326',
    "k=v; key = 'x y'",
    "aa abab  A",
    "bbbbabba",
]


SHORT_PATTERNS = r"""
    \w+ \W \d \D+ \s \S+ \b \b\w \w\b [\W\d] [^\W\d]+ [^\W_] [\s,]+ [^\S\n] . .* ^ $ \Z \A. ^.*$ x* a|
    [a-z]+ [^a-z] [i-k] s σ µ É ß [а-яё] []a-] [^]] [\]\-\b] a{,} a{ a{} a{2} a{,1}b \x61\u00e9? \. \n (?=a)a?a
    (a)|(b) (a)?b (ab)+ (a*)? (a|ab)*?b (\w)\1 (?P<n>a)(?P=n) (?<=a)b (?<!a|b). a(?!b) (?i:a)a (?s)(?-s:.).
"""
PATTERNS = [
    *SHORT_PATTERNS.split(),
    r'(\S+) \S+ (\S+) \[([^\]]+)\] "(\w+) (.*?) HTTP/[\d.]+" (\d{3}) (\d+|-)',
    r"(?:\d{1,3}\.){3}\d+",
    r"((ab|)\S+?([\Wa])??|é{1,2}ab)[^a]+",
    "(?x) a + [ #] ? # a comment\n | \\ ",
]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_patterns(pattern):
    for flags in (0, re.I | re.M, re.A | re.S | re.I):
        report = report_of(function_of(EVERY_USE, p=re.compile(pattern, flags)), SUBJECTS)
        refers_back = flags & re.I and re.search(r"\\1|P=", pattern)
        assert refers_back or (report.compiled == [True] and not report.reruns), (flags, report)


@pytest.mark.parametrize(
    "body",
    [
        r"re.search(r'(?P<key>\w+) ?= ?(.)', x).group('key', 2, 0)",
        r"re.search(r'(?P<key>\w+)(x)?', x)['key'], re.search(r'(\w+)(x)?', x)[2], re.search(r'é|(x)?$', x).start(1)",
        r"re.search(r'(?P<key>\w+)', x).groupdict()['key']",
        r"re.split(r'\s+', x), re.split(r'(\W)', x, maxsplit=2), re.split(r'\b', x), re.split('x*', x)",
        r"re.split('a', x, maxsplit=-1), re.sub('a', 'b', x, count=-1), bool(re.match('A', x, re.I))",
        r"re.sub(r'(?P<a>\w)(x)?', r'\2\g<a>\1\n\\\-é', x)",
    ],
)
def test_uses(body):
    check(function_of(body), [*SUBJECTS, None], most_failures=len(SUBJECTS))


@pytest.mark.parametrize(
    "pattern", [r"(?:(a)|b)*", r"(a*)*", r"\B", r"a*+", r"(?>a)", r"(a)?(?(1)b|c)", r"(?=(a))", r"\101"]
)
def test_doubtful_patterns_say_why_they_are_not_compiled(pattern, lines):
    found = lines.map(re.compile(pattern).findall)
    found.tolist()
    assert f'the pattern "{pattern}"' in found.last_run.reasons[0]


def random_pattern(pick, depth):
    def item():
        if pick.random() < 0.12:
            return pick.choice(["^", "$", r"\b", "(?=a)", "(?!b)", "(?<=a)", r"\1"])
        atom = pick.choice([*"aaabb.é ", r"\w", r"\W", r"\s", "[ab]", "[^a]", r"\n"])
        if depth and pick.random() < 0.4:
            atom = f"({pick.choice(['', '', '?:'])}{random_pattern(pick, depth - 1)})"
        return atom + pick.choice([""] * 9 + ["*", "+", "?", "?", "*?", "+?", "??", "{2}", "{1,2}", "{0,2}?"])

    return "|".join(
        "".join(item() for _ in range(pick.choice([0, 1, 1, 2, 2, 3]))) for _ in range(pick.choice([1, 1, 2]))
    )


def test_random_patterns():
    compiled = 0
    for seed in SEEDS:
        pick = random.Random(seed)
        source, flags = random_pattern(pick, 2), pick.choice([0, 0, re.I, re.M, re.S, re.A])
        if r"\1" in source:
            source = f"(a|b+)?(?:{source})"
        subjects = ["".join(pick.choices(letters, k=pick.randrange(9))) for letters in ["ab", "aabbA \n", "abé É"] * 30]
        report = report_of(function_of(EVERY_USE, p=re.compile(source, flags)), subjects)
        compiled += report.compiled == [True] and not report.reruns
    assert compiled > 0.6 * len(SEEDS)


def test_rows_of_greedy_sets():
    atoms = ["a", "k", ".", r"\w", r"\S", r"\W", "[^a]", "[ab]", "[^é]"]
    repeats = ["", "*", "*", "+", "?", "{2}", "{0,33}"]
    body = "(p.{0}(x).end(), p.{0}(x).start(1), p.{0}(x).groups()) if p.{0}(x) else None"
    for seed in SEEDS:
        pick = random.Random(seed)
        first, second, third = (pick.choice(atoms) + pick.choice(repeats) for _ in range(3))
        source = (
            f"{pick.choice(['', '^'])}{first}({second}{pick.choice(['', '', '$'])})({third}){pick.choice(['', '$'])}"
        )
        pattern = re.compile(source, pick.choice([0, re.I, re.M, re.S]))
        subjects = [
            "".join(c * pick.choice([1, 1, 2, 32, 70]) for c in pick.choices("aabk \né\u212a", k=3)) for _ in range(40)
        ]
        report = report_of(function_of(body.format(pick.choice(["match", "fullmatch", "search"])), p=pattern), subjects)
        assert report.compiled == [True] and not report.reruns, source


@pytest.fixture
def lines(tmp_path):
    (tmp_path / "lines").write_text("a=1\nnothing\nbé=22\n", encoding="utf-8")
    return TextSource(tmp_path / "lines")


@pytest.fixture
def matches(lines):
    return lines.map(re.compile(r"(\w+)=(\d+)").match)


@pytest.mark.parametrize("test", [bool, None, lambda m: m is not None])
def test_a_match_flows_between_steps(matches, test):
    pairs = matches.filter(test).map(lambda m: (m.group(1), int(m[2])))
    assert pairs.tolist() == [("a", 1), ("bé", 22)]
    assert all(pairs.last_run.compiled) and not pairs.last_run.reruns


def test_a_match_that_reaches_the_user_is_a_real_one(matches):
    for pipeline in (
        matches.filter(bool),
        matches.filter(bool).map(lambda m: (1, m)).group_by_key().flat_map(lambda p: p[1]),
    ):
        assert [match.group() for match in pipeline.tolist()] == ["a=1", "bé=22"]
    assert matches.filter(bool).map(lambda m: m.lastindex).tolist() == [2, 2]
    with pytest.raises(AttributeError):
        matches.map(lambda m: m.group(1)).tolist()
