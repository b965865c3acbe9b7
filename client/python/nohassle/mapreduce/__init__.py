"""MapReduce pipelines of plain Python functions, which run as the engine's kernels where that gives the same answer."""

from nohassle.mapreduce.pipeline import DataSource, Pipeline, TextSource, persist_all

__all__ = ["DataSource", "Pipeline", "TextSource", "persist_all"]
