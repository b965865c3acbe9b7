"""RDDs: PySpark's names for pipelines."""

from nohassle.rdd.broadcast import Broadcast
from nohassle.rdd.steps import RDD

__all__ = ["RDD", "Broadcast"]
