"""f-strings, and `%` and str.format with a constant format, which are read as the f-strings that they equal."""

from __future__ import annotations

import re
from string import Formatter

from nohassle.mapreduce.reading import conversions
from nohassle.mapreduce.reading.conversions import is_known, known, term
from nohassle.mapreduce.reading.refusal import NotCompiled
from nohassle.mapreduce.reading.values import Known, Tuple, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from nohassle.mapreduce.reading.paths import Path

_PERCENT_FIELD = r"%([-+ 0]*)([1-9][0-9]*)?(\.[0-9]+)?(.?)"


def field(path: Path, value: Value, conversion: str, spec: Value) -> Value:
    if not is_known(spec, str):
        raise NotCompiled("it has a format specification that is not constant")
    is_simple = is_known(value, str, bool) or (is_known(value, int) and known(path, value).bit_length() < 64)
    if is_simple and not known(path, spec) and conversion in ("", "s"):
        return Known(str(known(path, value)))
    return path.evaluate("format", term(path, value), path.graph.literal(conversion), term(path, spec))


def concatenate(path: Path, pieces: Sequence[Value]) -> Value:
    if all(is_known(piece, str) for piece in pieces):
        return Known("".join(known(path, piece) for piece in pieces))
    nodes = [term(path, piece) for piece in pieces if not (isinstance(piece, Known) and piece.value == "")]
    return nodes[0] if len(nodes) == 1 else path.evaluate("concat", *nodes)


def _percent_field(path: Path, value: Value, match: re.Match[str]) -> Value:
    flags, width, precision, letter = match.groups("")
    if letter in ("s", "r", "a"):
        return field(path, value, letter, Known((("<" if "-" in flags else ">") + width if width else "") + precision))
    if not letter or letter not in ("eEfFgG" if precision else "eEfFgGdixXo"):
        raise NotCompiled(f"it formats with {match.group()}")
    sign = "+" if "+" in flags else " " if " " in flags else ""
    spec = f"<{sign}" if "-" in flags else f"{sign}0" if "0" in flags else sign
    number = path.evaluate("only_number", term(path, value))
    return field(path, number, "", Known(spec + width + precision + letter.replace("i", "d")))


def _percent_operands(path: Path, operand: Value, count: int) -> Sequence[Value]:
    """A tuple is the operands, and anything else is the only one."""
    if isinstance(operand, Tuple) or is_known(operand, tuple):
        return conversions.unpack(path, operand, count)
    if count == 1:
        return [path.evaluate("sole_operand", term(path, operand))]
    return conversions.unpack(path, path.evaluate("only_tuple", term(path, operand)), count)


def percent(path: Path, text: str, operand: Value) -> Value:
    matches = list(re.finditer(_PERCENT_FIELD, text))
    operands = iter(_percent_operands(path, operand, sum(match.group() != "%%" for match in matches)))
    pieces: list[Value] = []
    end = 0
    for match in matches:
        pieces.append(Known(text[end : match.start()]))
        pieces.append(Known("%") if match.group() == "%%" else _percent_field(path, next(operands), match))
        end = match.end()
    return concatenate(path, [*pieces, Known(text[end:])])


def braces(path: Path, text: str, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    refusal = NotCompiled(f"it formats with {text!r}")
    try:
        parsed = list(Formatter().parse(text))
    except ValueError:
        raise refusal from None
    names = [name for _, name, _, _ in parsed if name is not None]
    if "" in names and any(name.isdigit() for name in names):
        raise refusal
    named = {name: value for name, value in keywords.items() if name.isidentifier()}
    named |= {str(index): value for index, value in enumerate(arguments)}
    automatic = map(str, range(len(names)))
    pieces: list[Value] = []
    for literal, name, spec, conversion in parsed:
        pieces.append(Known(literal))
        if name is not None:
            value = named.get(name or next(automatic))
            if value is None or "{" in (spec or "") or conversion not in (None, "s", "r", "a"):
                raise refusal
            pieces.append(field(path, value, conversion or "", Known(spec)))
    return concatenate(path, pieces)
