"""Says where each step of a plan runs, and why."""

from __future__ import annotations

from nohassle.mapreduce.planning import HOSTED_INPUT, Plan
from nohassle.mapreduce.steps import Lines, Map

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from nohassle.mapreduce.steps import Step


def _is_on_workers(plan: Plan, step: Step) -> bool:
    if not plan.has_workers or not step.inputs:
        return False
    from nohassle.mapreduce import boxed

    source = step.inputs[0]
    is_there = plan.typed[source].can_be_resumed if source in plan.typed else boxed.is_narrow(source)
    return boxed.is_narrow(step) or boxed.shuffles(step, is_there and len(plan.users[source]) == 1)


def _interpreter(plan: Plan, step: Step) -> str:
    if _is_on_workers(plan, step):
        return "CPython on the workers"
    if plan.has_workers:
        return "CPython in the job's process"
    return f"CPython on {step.parallelism[0]} processes" if isinstance(step, Map) and step.parallelism else "CPython"


def _verdict(plan: Plan, eager: Plan, step: Step) -> str:
    """`eager` is the plan that loads every source that it can, which tells more about the functions."""
    if step.verdict:
        return step.verdict
    if step in plan.typed:
        return "compiled" if step.inputs else "read by the engine"
    reason = plan.reasons[step]
    if not step.inputs:
        return f"read by CPython: {reason}"
    if reason == HOSTED_INPUT and step in eager.typed:
        return f"can be compiled, but for this input runs in {_interpreter(plan, step)}"
    reason = eager.reasons.get(step, reason) if reason == HOSTED_INPUT else reason
    return f"runs in {_interpreter(plan, step)}: {reason}"


def _describe_steps(plan: Plan, numbers: dict[Step, int]) -> Iterator[str]:
    eager = plan.eager()
    for step, number in numbers.items():
        sources = [numbers[source] for source in step.inputs]
        origin = f" of {' and '.join(map(str, sources))}" if sources and sources != [number - 1] else ""
        yield f"  {number}. {step.name}{origin}: {_verdict(plan, eager, step)}"


def _describe_jobs(plan: Plan, numbers: dict[Step, int]) -> Iterator[str]:
    for step in filter(plan.is_handed_over, plan.typed):
        node, _ = step.output(plan.typed[step])
        yield f"the engine's job for step {numbers[step]}"
        yield node.engine.explain(node.relation).rstrip()
    written = [step for step in plan.typed if isinstance(step, Lines)]
    if written:
        yield f"the engine's job for step {' and '.join(str(numbers[step]) for step in written)}"
        targets = tuple((plan.typed[step].output()[0].relation, step.path, step.compression) for step in written)
        yield plan.typed[written[0]].node.engine.explain_outputs(targets).rstrip()


def describe_loop(plan: Plan) -> Iterator[str]:
    """What would be different if a `for` loop read the output."""
    for step, reason in plan.exposed(is_watched=True).items():
        yield f"under a for loop, CPython runs step {plan.steps.index(step) + 1} and what follows: {reason}"


def explain(plan: Plan, notes: Iterable[str] = ()) -> str:
    numbers = {step: i for i, step in enumerate(plan.steps, 1)}
    return "\n".join(["steps", *_describe_steps(plan, numbers), *notes, *_describe_jobs(plan, numbers)])
