"""Makes the keyword arguments of built-in functions positional."""

from __future__ import annotations

from nohassle.mapreduce.reading.refusal import NotCompiled
from nohassle.mapreduce.reading.values import Known, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    # Each parameter in order, with its default, or `...` for none. One whose name starts with "/" has no keyword.
    Signature = Mapping[str, object]


def mismatch(name: str) -> NotCompiled:
    return NotCompiled(f"it calls {name} with arguments that are not compiled")


def positional(
    name: str, signature: Signature, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> list[Value]:
    """Up to the last argument that is given."""
    result, left = list(arguments), dict(keywords)
    for parameter, default in list(signature.items())[len(arguments) :]:
        if parameter in left:
            result.append(left.pop(parameter))
        elif left and default is not ...:
            result.append(Known(default))
        else:
            break
    if left:
        raise mismatch(name)
    return result


def complete(name: str, signature: Signature, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> list[Value]:
    """With a value for every parameter."""
    result = positional(name, signature, arguments, keywords)
    defaults = list(signature.values())[len(result) :]
    if len(result) > len(signature) or ... in defaults:
        raise mismatch(name)
    return result + [Known(default) for default in defaults]
