"""Draws the source of a function from all that compiles, and items to call it on.

The types are i int, f float, s str, b bool, I list of int, S list of str, p (str, int) and P list of those. In a
template, `$i` is an expression of a type, `@i` a new variable, and `~i` an expression that can use the new variables.
"""

import random
import re

PRELUDE = r"""
import functools, math, operator, re
LIMIT, SCALE, PREFIX = 3, 0.5, "a"
STOP, PRIMES, CODES = {"a", "the", "ß"}, [2, 3, 5, 7], {"a": 1, "b": -2, "": 0}
PAIR = re.compile(r"(\w+)=(\d+)")
class Settings:
    width = 2
    def __init__(self): self.unit = "kg"
    def label(self, text): return text + self.unit
settings = Settings()
def clamp(value, low=0, *, high=10):
    if value < low:
        return low
    return high if value > high else value
up_to_three = functools.partial(clamp, high=3)
def number_in(text):
    found = PAIR.search(text)
    if found is None:
        return -1
    return int(found.group(2))
def long_words(text, least):
    for word in text.split():
        if len(word) >= least:
            yield word
"""

EXPRESSIONS = {
    "i": """
        $i + $i; $i - $i; $i * $i; $i // $i; $i % $i; -$i; +$i; ~ $i; $i & $i; $i | $i; $i ^ $i; $i << 2; $i >> 1
        $i ** 2; $b + $i; abs($i); min($i, $i); max($i, $i, $i); len($s); len($S); len($I); int($f); int($s); int($b)
        round($f); round($i, -1); sum($I); sum(~i for @s in $S); sum($I, $i); max($I); min($I, default=$i); $I[$i]
        $I[-1]; $p[1]; $s.find($s); $s.rfind($s); $s.count($s); $s.index($s); math.floor($f); math.ceil($f)
        divmod($i, $i)[1]; CODES.get($s, $i); CODES[$s]; PRIMES[$i]; clamp($i); clamp($i, high=$i); number_in($s)
        operator.sub($i, $i); operator.itemgetter(1)($p); $i and $i; $i or $i; (lambda @i: ~i)($i); ord($s[0])
        next((~i for @i in $I if ~b), $i); max($I, key=abs); ($i, $s)[0]; sum(1 for @s in $S if ~b)
        int($s, 16); $s.find($s, $i); $s.count($s, $i, $i); $I.index($i); $S.count($s); len($s.encode()); $i >> $i
        math.trunc($f); math.gcd($i, $i); round($i, $i % 3 - 2); $i if $b else None; CODES.get($s); sum([$b, $b])
        (m.end() if (m := re.search(r"\\b\\w", $s)) else -1); sum(range($i % 9, $i % 9, -2))
    """,
    "f": """
        $f + $f; $f - $i; $i * $f; $f / $f; $i / $i; $f // $f; $f % $f; -$f; $f ** 2; abs($f); float($i); float($s)
        min($f, $f); max($f, $f); round($f, 2); math.sqrt($f); math.log($f); math.exp($f); math.sin($i); math.fabs($f)
        math.pi * $f; $f or $f; $f * 1e308 * 10 - 1e308 * 10; $i % $f; $i // $f; round($f, $i % 7 - 3); $f ** 0.5
        math.fmod($f, $f); math.copysign($f, $f); math.atan2($f, $i); math.pow($f, $i); max([$f, $f, $f])
        divmod($f, $f)[0]; sorted([$f, $f])[0]; sum([$f, $f]); $f if $b else None
    """,
    "s": r"""
        $s + $s; $s * 2; $s[$i]; $s[$i:]; $s[:$i]; $s[$i:$i]; $s[::-1]; $S[$i]; $S[0]; $p[0]; $s.lower(); $s.upper()
        $s.strip(); $s.lstrip(); $s.rstrip(".,"); $s.strip($s); $s.title(); $s.capitalize(); $s.casefold()
        $s.swapcase(); $s.replace($s, $s); $s.zfill(4); $s.ljust(3); $s.removeprefix($s); $s.partition("=")[2]
        str.lower($s); str($i); str($f); str($b); repr($s); " ".join($S); $s.join(~s for @i in $I); min($s, $s)
        f'''{$s}\t{$i}'''; f'''{$f:.2f}|{$i:>5}'''; f'''{$s!r:<6}{$b}'''; f'''{$i:0{LIMIT}d}'''; "%s: %d" % $p
        "%5.1f%%" % $f; "%-3s|" % $s; "{} and {}".format($s, $i); "{1:,}{k}".format($s, $i, k=$s); $s or $s
        re.sub(r"\s+", " ", $s); re.sub("[^a-z]", "", $s, flags=re.I); settings.label($s); max($S, key=len)
        (m.group(1) if (m := PAIR.match($s)) else $s); operator.methodcaller("strip", "a")($s); $s.encode().decode()
        format($f, "+010.3e"); format($f, "g"); format($f, ",.1%"); format($i, "#x"); format($i, "_"); str($S); str($p)
        format($s, "*^5.2"); "%+05d %x" % ($i, $i); "%r" % $s; $s.center(5, "é"); $s.replace("", "-", $i); $s[$i::$i]
        re.sub(r"(\w)(\d*)", r"\2\1", $s, count=2); re.sub("x*", "-", $s); chr($i); $s if $b else None; min($S)
    """,
    "b": r"""
        $i < $i; $i == $i; $i >= $f; $f != $f; $f <= $f; $s < $s; $s == $s; $p < $p; $S == $S; $i < $i <= $i; not $b
        not $s; not $I; $b and $b; $b or $b; ($b or $b) and ($b or $b); $b and $b or $b; bool($i); bool($s and $i)
        $i is None; $s is not None; $s in $s; $s in $S; $i not in $I; $s in STOP; $i in PRIMES; $s in CODES
        $i in (1, 2, 3); $s in {"a", "b"}; $s.startswith($s); $s.endswith(("a", "1")); $s.isdigit(); $s.isalpha()
        $s.isspace(); $s.isupper(); $s.isalnum(); any(~b for @s in $S); all(~b for @i in $I); all($I); math.isnan($f)
        bool(re.search(r"\d", $s)); PAIR.fullmatch($s) is None; operator.lt($i, $i)
        $i == $f; $s == $i; $s != None; $f in (0, 1.5); $f in [$f]; $p in $P; $I < $I; $b == $i; $b & $b; not $f
        $s.istitle(); $s.islower(); $s.isnumeric(); $s.startswith($s, $i); $i in range(1, 8, 2); $s.lower() == "σ"
        re.match(r"(?i)[a-zß]+$", $s) is not None; bool(re.search(r"^\s*$|\W\S", $s, re.M))
    """,
    "I": """
        [$i, $i]; $I + $I; $I[1:]; $I[:$i]; sorted($I); sorted($I, reverse=True); list(range($i % 5)); [*$I, $i]
        list(reversed($I)); [~i for @s in $S]; [~i for @i in $I if ~b]; list(map(len, $S)); list(map(int, $S))
        [~i for @i, @s in enumerate($S)]; [~i for @s, @i in $P if ~b if ~b]; sorted($I, key=lambda @i: ~i)
        [~i for @i in range(settings.width)]; list(map(up_to_three, $I)); [~i for @i in ($i, $i)]
    """,
    "S": r"""
        $s.split(); $s.split(","); $s.split("=", 1); $s.rsplit(None, maxsplit=1); str.split($s); $s.splitlines()
        list($s); [$s, $s]; $S[$i:$i]; $S + $S; sorted($S); sorted($S, key=len, reverse=True); list(filter(None, $S))
        re.findall(r"\w+", $s); re.split(r"[ ,]+", $s); [~s for @s in $S if ~b]; list(long_words($s, $i))
        [~s for @s in $S for @i in $I if ~b]; [~s for @s, @s in zip($S, $S)]; list(map(str.strip, $S))
        re.split(r"(\s)|\b", $s); re.findall("a*?|.", $s); $s.split($s, $i); $s.rsplit($s, $i); $S[::$i]; $S * 2
        $s.splitlines(True); $s.split(None, $i); list($s.rpartition($s)); [v for t in zip($S, $S) for v in t]
        (lambda ws: [" ".join(ws[k:k + 2]) for k in range(len(ws) - 1)])($S)
    """,
    "p": "($s, $i); $P[0]; operator.itemgetter(1, 0)(($i, $s)); max($p, $p)",
    "P": "[(~s, ~i) for @s in $S]; list(zip($S, $I)); [$p, $p]; sorted($P); [~p for @p in $P if ~b]",
}
EXPRESSIONS = {kind: [t.strip() for t in re.split("[;\n]", text) if t.strip()] for kind, text in EXPRESSIONS.items()}
CONSTANTS = {
    "i": ["0", "1", "2", "-1", "7", "-3", "LIMIT"],
    "f": ["0.0", "1.5", "-2.25", "SCALE"],
    "s": ['""', '"a"', '" "', '"é"', "PREFIX"],
    "b": ["True", "False"],
    "I": ["[3, 1]", "PRIMES"],
    "S": ['["a", "b c"]'],
    "p": ['("a", 1)'],
    "P": ['[("b", 2), ("a", 1)]'],
}
# How a variable of the second type gives a value of the first, so that few expressions are constant.
DERIVED = {"is": "len({})", "iS": "len({})", "fi": "({} / 4)", "si": "str({})", "Ss": "{}.split()", "bi": "({} > 1)"}
DERIVED |= {"bs": '({} < "b")', "sp": "{}[0]", "ip": "{}[1]", "bf": "({} > 0)", "iI": "sum({})", "Ii": "[{}, 2]"}

ORDINARY = {
    "i": [0, 1, 2, 3, -1, -2, 5, -7, 10, 1000],
    "f": [0.0, 0.5, 1.5, 2.5, -0.5, -3.75, 0.1, 2.675, 100.0],
    "s": ["", "a", "b", "the", "A", "ab", "12", "-3", "1.5", " ", " ", ",", "k=7", "x.", "\t", "é"],
}
EDGES = {
    "i": [2**31, -(2**31), 2**53 + 1, 2**63 - 1, -(2**63)],
    "f": [-0.0, 1e16, 1e-7, 5e-324, 1.7e308, 2.0**63, float("inf"), float("-inf")],
    "s": [*"\x1c\x85\xa0\u2003\u2028\u200b\r\n\0'\\ßİıǅΣςﬁ²٣😀", "1_0", "ΑΣ", "e\u0301", "nan", "a" * 20],
}


class Source:
    def __init__(self, rng):
        self.rng = rng
        self.names = 0

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def leaf(self, kind, scope):
        options = [name for name, held in scope.items() if held == kind] * 3
        options += [DERIVED[kind + held].format(name) for name, held in scope.items() if kind + held in DERIVED]
        return self.rng.choice(options if options and self.rng.random() < 0.75 else CONSTANTS[kind])

    def expression(self, kind, scope, depth):
        if depth <= 0 or self.rng.random() < 0.15:
            return f"({self.leaf(kind, scope)})"
        if self.rng.random() < 0.01:
            kind = self.rng.choice(list(EXPRESSIONS))
        is_conditional = self.rng.random() < 0.08
        template = f"${kind} if $b else ${kind}" if is_conditional else self.rng.choice(EXPRESSIONS[kind])
        return f"({self.fill(template, scope, depth - 1)[0]})"

    def fill(self, template, scope, depth):
        """The text, and the scope with the template's variables."""
        inner = dict(scope)

        def declare(match):
            inner[name := self.name()] = match[1]
            return name

        def expand(match):
            return self.expression(match[2], scope if match[1] == "$" else inner, depth)

        return re.sub(r"([$~])(\w)", expand, re.sub(r"@(\w)", declare, template)), inner

    def block(self, scope, depth, ending):
        """Lines, and the scope after them. `ending` is the template of a statement that gives a result."""
        lines = []
        for _ in range(self.rng.randint(1, 3)):
            more, scope = self.statement(scope, depth, ending)
            lines += more
        return lines, scope

    def nested(self, header, scope, depth, ending):
        line, inner = self.fill(header, scope, 1)
        body, inner = self.block(inner, depth - 1, ending)
        if self.rng.random() < 0.5:
            body.append(self.fill(ending, inner, 1)[0])
        return [line, *(f"    {text}" for text in body)]

    def statement(self, scope, depth, ending):
        rng, roll = self.rng, self.rng.random()
        if depth > 0 and roll < 0.35:
            headers = [rng.choice(["if $b:", "if $s and $b:", "if not $i or $b:"]), "elif $b:", "else:"]
            headers = headers[:1] + [header for header in headers[1:] if rng.random() < 0.4]
            return [line for header in headers for line in self.nested(header, scope, depth, ending)], scope
        if depth > 0 and roll < 0.55 and not ending.startswith("return"):
            # A loop may read the variables from before it, but not change them.
            fixed = {f"({name})": kind for name, kind in scope.items()}
            return self.nested(rng.choice(["for @s in $S:", "for @s, @i in $P:"]), fixed, depth, ending), scope
        kind = rng.choice("iissfSIb")
        templates = [f"@{kind} = ${kind}"] * 4 + ["@s, @i = $p", "@s, *@S = $S", f"(@{kind} := ${kind})", f"${kind}"]
        templates += ["assert $b or $b or $b, $s", "if $b and $b: raise ValueError($s)"]
        for name, held in scope.items():
            if name.isidentifier() and held in "ifs" and held == kind:
                templates += [f"{name} = ${kind}", f"{name} += ${kind}"] * 2
        line, scope = self.fill(rng.choice(templates), scope, 1)
        return [line], scope


def function(rng, verb, kinds):
    """Source that defines `f` for a step, whose items are of one type or a tuple of several."""
    source = Source(rng)
    scope = {"x": kinds} if len(kinds) == 1 else {f"x[{i}]": kind for i, kind in enumerate(kinds)}
    result = rng.choice("bbbisS" if verb == "filter" else "ISP" if verb == "flat_map" else "iiffssbISpP")
    if rng.random() < 0.6:
        return f"f = lambda x: {source.expression(result, scope, rng.randint(1, 3))}"
    first, last, ending = [], [], f"return ${result}"
    if verb == "flat_map" and rng.random() < 0.8:
        item = rng.choice("isp")
        first, last, ending = rng.choice(
            [([], [], f"yield ${item}"), (["out = []"], ["return out"], f"out.append(${item})")]
        )
    lines, scope = source.block(scope, 2, ending)
    if rng.random() < 0.95 or verb == "flat_map":
        lines.append(source.fill(ending, scope, 2)[0])
    return "def f(x):\n" + "".join(f"    {line}\n" for line in first + lines + last)


def reducer(rng, kind):
    plain = ["lambda a, b: a + b", "operator.add", "min", "max", "lambda a, b: a if a > b else b", "lambda a, b: b"]
    if rng.random() < 0.8:
        return f"f = {rng.choice(plain)}"
    return f"f = lambda a, b: {Source(rng).expression(kind, {'a': kind, 'b': kind}, 1)}"


def value(rng, kind, wildness):
    def pick(scalar):
        return rng.choice((EDGES if rng.random() < wildness else ORDINARY)[scalar])

    if rng.random() < wildness / 12:
        return None
    if kind == "s":
        return "".join(pick("s") for _ in range(rng.choice([1, 1, 2, 4, 7])))
    return rng.random() < 0.5 if kind == "b" else pick(kind)


def case(seed):
    """A step's name, the source of its function, and its items."""
    rng = random.Random(seed)
    verb = rng.choice(["map"] * 6 + ["filter", "flat_map", "flat_map", "reduce_by_key"])
    kinds = rng.choice(["s", "s", "i", "si", "sif", "sif", "iif", "ssi", "sb", "ssiif"])
    wildness = rng.choice([0, 0.05, 0.1, 0.4])
    if verb == "reduce_by_key":
        kinds = rng.choice("si") + rng.choice("iis")
    rows = [tuple(value(rng, kind, wildness) for kind in kinds) for _ in range(24)]
    items = rows if len(kinds) > 1 else [row[0] for row in rows]
    if verb == "reduce_by_key":
        return verb, reducer(rng, kinds[1]), [item for item in items if item[0] is not None]
    if rng.random() < 0.03:
        items[rng.randrange(len(items))] = rng.choice([2**70, 1.5, True, "a", b"a", (1,), [None]])
    while True:
        text = function(rng, verb, kinds)
        try:
            compile(text, "<random>", "exec")
        except SyntaxError:  # Such as quotes in an f-string, or a walrus in a comprehension's iterable.
            continue
        return verb, text, items
