"""Pipelines as DataFrames."""

from __future__ import annotations

from nohassle.mapreduce.planning import Plan
from nohassle.mapreduce.running import Report, Run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nohassle.mapreduce.steps import Step
    from nohassle.sql.dataframe import DataFrame
    from nohassle.sql.loading import Schema
    from nohassle.sql.session import Session


def to_frame(step: Step, session: Session, schema: Schema, verify: bool) -> DataFrame:
    plan = Plan([step], session=session)
    return session.createDataFrame(list(Run(plan, Report(plan)).open([step])[0]), schema, verifySchema=verify)
