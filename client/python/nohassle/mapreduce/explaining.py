"""Says where each step of a plan runs, and why."""

from __future__ import annotations

from nohassle.mapreduce.planning import HOSTED_INPUT, Plan
from nohassle.mapreduce.steps import Lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from nohassle.mapreduce.steps import Step


def _verdict(plan: Plan, eager: Plan, step: Step) -> str:
    """`eager` is the plan that takes no account of costs, which tells more about the functions."""
    if step.verdict:
        return step.verdict
    if step in plan.typed:
        return "compiled" if step.inputs else "read by the engine"
    reason = plan.reasons[step]
    if not step.inputs:
        return f"read by CPython: {reason}"
    if reason == HOSTED_INPUT and step in eager.typed:
        return f"runs in CPython: {reason}; it compiles where that pays"
    return f"runs in CPython: {eager.reasons.get(step, reason) if reason == HOSTED_INPUT else reason}"


def _describe_steps(plan: Plan, numbers: dict[Step, int]) -> Iterator[str]:
    eager = plan.without_costs()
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
        targets = tuple((plan.typed[step].output()[0].relation, step.path) for step in written)
        yield plan.typed[written[0]].node.engine.explain_outputs(targets).rstrip()


def explain(plan: Plan) -> str:
    numbers = {step: i for i, step in enumerate(plan.steps, 1)}
    return "\n".join(["steps", *_describe_steps(plan, numbers), *_describe_jobs(plan, numbers)])
