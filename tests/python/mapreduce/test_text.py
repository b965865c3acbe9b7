"""Compiled str, bytes and formatting give CPython's answers."""

import itertools
import math
import random
import struct
import unicodedata

import pytest
from against_cpython import _compile_small_lists, check, function_of, report_of  # noqa: F401

from nohassle import DataSource, TextSource

SPACES = " \t\n\r\v\f\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2003\u2028\u2029\u202f\u205f\u3000"
PIECES = [
    *"aaabbAB,,,.'\"\\-+_07",
    "ab",
    "aa",
    "\r\n",
    *SPACES,
    *"   ",
    *"éÉßİıǅΣσς²٣ª\u0301\u200b\0日。😀ﬁ",
    "a longer piece",
]


def texts(count, seed, pieces=PIECES):
    pick = random.Random(seed)
    return ["", *("".join(pick.choices(pieces, k=pick.choice([1, 2, 3, 5, 9, 40]))) for _ in range(count))]


TEXTS = texts(500, 1)
POSITIONS = [*range(-6, 7), -(2**63), 2**63 - 1, 2**32]
CASES = "x.lower(), x.upper(), x.casefold(), x.title(), x.capitalize(), x.swapcase()"
TESTS = ", ".join(
    f"x.is{name}()" for name in ["alpha", "alnum", "decimal", "digit", "space", "lower", "upper", "title", "ascii"]
)


@pytest.mark.parametrize(
    "body",
    [
        "len(x), bool(x), not x, x + 'é', x * 3, -1 * x, 'a' in x, 'é' not in x, '' in x, x < 'b', x == 'a', x >= 'é'",
        "len(x) > 0, len(x) == 0, len(x) >= 1, len(x) < 1, 0 < len(x), len(x) > 1, len(x) == 1, 1 >= len(x)",
        "x[0], x[-1], x[2], x[-3]",
        "x[1:], x[:2], x[1:3], x[-2:], x[-50:], x[:-1], x[3:1], x[:], x[::-1], x[::2], x[5:0:-2]",
        "list(x), [c + c for c in x], ''.join(reversed(x)), '-'.join(x), ''.join(sorted(x))",
        "x.strip(), x.lstrip(), x.rstrip(), x.strip(None), x.strip('aé '), x.lstrip(','), x.rstrip('日a'), x.strip('')",
        "x.split(), x.rsplit(), x.split(','), x.rsplit(','), x.split('aa'), x.rsplit('aa'), x.split('é')",
        "x.split(None, 1), x.rsplit(None, 2), x.split(maxsplit=0), x.rsplit(maxsplit=0)",
        "x.split(',', 1), x.rsplit(' ', 1)",
        "x.splitlines(), x.splitlines(True), x.partition(','), x.rpartition('aa'), x.partition('é')[2]",
        "', '.join(x.split()), ''.join([x, x]), 'é'.join((x, 'b')), ' '.join(w.upper() for w in x.split(','))",
        CASES,
        TESTS + ", x.isprintable()",
        "x.startswith('a'), x.endswith('é'), x.startswith(('a', ',')), x.endswith(()), x.endswith(('', 'b'), 2)",
        "x.find('a'), x.rfind('aa'), x.count('aa'), x.count(''), x.find(''), x.rfind('')",
        "x.index('a'), x.rindex(',')",
        "x.replace('a', 'éé'), x.replace('aa', ''), x.replace('', '-'), x.replace('a', 'b', 1), x.replace('', '.', 2)",
        "x.removeprefix('a'), x.removesuffix('é'), x.removesuffix('')",
        "x.zfill(6), x.ljust(6), x.rjust(6, 'é'), x.center(6, '*'), x.center(7), x.center(-1)",
        "x.translate(str.maketrans('aé', 'éb', string.punctuation)), x.translate(str.maketrans('', '', 'a'))",
        "x.encode(), x.encode('utf-8').decode('UTF8'), str(x.encode())",
        "ord(x), chr(ord(x) + 1)",
        "str(x), repr(x), f'{x}|{x!r}|{x:6}|{x:é>6}|{x:^7.2}|{x!r:>9}|{x:06}', str([x, x]), str((x,)), str(tuple(x))",
        "'%s %-5s|%5.1s %r %%' % (x, x, x, x), '%s' % x, '{} {!r:>8}'.format(x, x), '{1}{0}{a}'.format(x, 1, a=x)",
    ],
)
def test_strings(body):
    check(function_of(body), TEXTS)


@pytest.mark.parametrize(
    "body",
    [
        "x[0][x[2]]",
        "x[0][x[2]:x[3]], x[0][x[2]:], x[0][:x[3]], x[0][x[2]:x[3]:-1], x[0][x[2]::-2], x[0][:x[3]:3]",
        "x[0][::x[2]]",
        "x[0].find(x[1], x[2]), x[0].rfind(x[1], x[2], x[3]), x[0].count(x[1], x[2], x[3])",
        "x[0].find(x[1], None, x[3])",
        "x[0].startswith(x[1], x[2]), x[0].endswith(x[1], x[2], x[3]), x[1] in x[0], x[0].strip(x[1])",
        "x[0].split(x[1], x[2]), x[0].rsplit(x[1], x[2]), x[0].partition(x[1]), x[0].rpartition(x[1])",
        "x[0].split(None, x[2]), x[0].rsplit(None, x[2]), x[0].replace(x[1], x[0], x[2]), x[1].join([x[0], x[0]])",
        "x[0].center(x[2] % 9, x[1]), x[0].zfill(x[3] % 9), x[0] * (x[2] % 5 - 1)",
        "len(x[0]), x[0] + x[1], x[0].strip()",
    ],
)
@pytest.mark.parametrize("convert", [str, str.encode])
def test_arguments_that_vary(body, convert):
    pick, pieces = random.Random(2), [*"aab é-\x1c", "😀"]
    parts = ["", "a", "aa", "é", "ab", " "]
    rows = [
        (convert(text), convert(pick.choice(parts)), *pick.choices(POSITIONS, k=2)) for text in texts(1000, 3, pieces)
    ]
    check(function_of(body), rows)


@pytest.mark.parametrize(
    "body", ["x.strip()", "len(x)", "x[1:]", "x[::-1]", "x.split()", "'a' in x", "f'{x:3}'", "'-'.join([x])"]
)
def test_none_is_no_string(body):
    check(function_of(body), ["a b", None])


def test_none_as_text():
    for value in ["a", 1, 1.5, True, b"a", (None, "a")]:
        check(function_of("str(x), repr([x]), f'{x}|{x!s:>6}', bool(x)"), [value, None])


def test_lines_of_a_file_split_at_every_space(tmp_path):
    lines = texts(3000, 4, [piece for piece in PIECES if piece not in ("\n", "\r", "\r\n")])
    (tmp_path / "lines").write_bytes("\n".join([*lines, "end"]).encode())
    words = TextSource(tmp_path / "lines").map(str.strip).filter(lambda x: len(x) > 0).flat_map(lambda x: x.split())
    assert words.tolist() == " ".join([*lines, "end"]).split()
    assert all(words.last_run.compiled) and not words.last_run.reruns


NUMERALS = ["0", "-0", "+12", " 1_000\n", "\u2003٣٤\xa0", "007", "0_0", "9223372036854775807", "-9223372036854775808"]
NUMERALS += [
    "",
    "-",
    "_1",
    "1_",
    "1__0",
    "+-1",
    "--1",
    "- 1",
    "1 2",
    "\x1c1",
    "\x1c٣",
    "1\0",
    "²",
    "0x",
    "0x_",
    "0x__1",
    "0b2",
]
NUMERALS += [
    "1.5",
    ".5",
    "5.",
    ".",
    "1e3",
    "1E-3",
    "1e",
    "1_0.0_1e1_0",
    "1_.5",
    "1._5",
    "1e_5",
    "1e400",
    "-1e-400",
    "٣.٥",
]
NUMERALS += [
    "inf",
    "-Infinity",
    "+NaN",
    "nan(1)",
    "infinit",
    "i_nf",
    "0x1F",
    "0X_1f",
    "-0o17",
    "0b1_1",
    "fF",
    "Zz",
    "0b1",
]


@pytest.mark.parametrize("body", ["int(x)", "int(x, 0)", "int(x, 16)", "int(x, 2)", "int(x, 36)", "float(x)"])
def test_numerals(body):
    check(
        function_of(body), [text for text in NUMERALS if "," not in body or len(text) < 12], most_failures=len(NUMERALS)
    )


def test_what_no_kernel_holds_runs_in_cpython():
    for body, item in [
        ("int(x)", "9223372036854775808"),
        ("chr(x)", 0xD800),
        ("x.decode('utf-8', 'replace')", b"\xff"),
    ]:
        assert report_of(function_of(body), [item]).reruns


INTS = [0, 1, -1, 7, 255, 999, -1000, 123456, 1234567, 2**53 + 1, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 0.5, 1.5, 2.5, 0.125, 2.675, 100.0, 999.9996, -1234567.891, 1e-4, 9.9999e-5, 1e15, 1e16, 1e22]
FLOATS += [123456789012345678.0, 5e-324, 1.7976931348623157e308, math.inf, -math.inf, math.nan]
FLOATS += struct.unpack("40d", random.Random(5).randbytes(320))


def with_nans(values):
    """A list that holds a NaN stays in CPython, so floats are read from their text."""
    return DataSource(list(map(repr, values))).map(float) if type(values[0]) is float else DataSource(values)


def fields(*choices):
    specs = ["".join(parts) for parts in itertools.product(*choices)]
    return random.Random(6).sample(specs, min(len(specs), 300))


LAYOUTS = (["", "<", "^", "é=", "0>", "0="], ["", "+", " ", "-"])
WIDTHS = ["", "1", "8", "08", "09", "012"]


@pytest.mark.parametrize(
    "values, specs",
    [
        (INTS, fields(*LAYOUTS, ["", "#"], WIDTHS, ["", ",", "_", "d", ",d", "x", "_X", "o", "_b"])),
        (INTS, fields(*LAYOUTS, WIDTHS, ["", ","], ["", ".0", ".2"], "feg%")),
        ([True, False], ["", "5", "d", ".1f", "<3"]),
        (FLOATS, fields(*LAYOUTS, WIDTHS, ["", ",", "_"], ["", ".0", ".1", ".3", ".17"], ["", *"fFeEgG%"])),
        (FLOATS, ["", ".0", ".1", ".2", ".6", ".16", ".20", "g", ".0g", ".900g", ".400f", ".400e"]),
    ],
)
def test_formats(values, specs):
    for start in range(0, len(specs), 50):
        body = ", ".join(f"f'{{x:{spec}}}'" for spec in specs[start : start + 50])
        check(function_of(body), values, source=with_nans)


def test_numbers_as_text():
    check(function_of("str(x), repr([x]), '%d %5d %-5d| %+05d %x %.2f' % (x, x, x, x, x, x), '{:,}'.format(x)"), INTS)
    check(
        function_of("str(x), repr((x, [x])), '%s %8.3f %-8.1e| %+g %08.2f' % (x, x, x, x, x)"), FLOATS, source=with_nans
    )


def assigned(*ranges):
    return [chr(code) for span in ranges for code in span if unicodedata.category(chr(code)) not in ("Cn", "Cs")]


def test_common_scripts_and_emoji_stay_compiled():
    latin = [range(0x19B), range(0x19C, 0x264), range(0x296, 0x880), range(0x1D00, 0x20C1), range(0x2100, 0x2190)]
    rest = [range(0x13A0, 0x1400), range(0x3000, 0x3100), range(0x4E00, 0x4F00), range(0xFB00, 0xFB07)]
    characters = assigned(*latin, *rest, range(0x1F600, 0x1F650))
    check(
        function_of(f"{CASES}, {TESTS}, repr(x), ('A' + x + 'Σ').lower(), (x + 'Σ').lower(), (x + 'A').title()"),
        characters,
    )
    check(function_of("x.lower(), x.isalpha()"), ["NEW \U0001fae8 \U0001fae9"])


def test_characters_that_versions_disagree_on_go_to_cpython():
    for body, item in [("x.isalpha()", "\U00031350"), ("repr(x)", "\U0001fae8"), ("x.isnumeric()", "两")]:
        assert report_of(function_of(body), [item]).reruns
    check(function_of("x.isnumeric()"), ["½", "12", "a", "两a", "Ⅷ"])
