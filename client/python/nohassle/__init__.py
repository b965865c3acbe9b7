"""Fast batch jobs with no JVM. `nohassle.sql` has PySpark's DataFrame API, and `nohassle.mapreduce` pipelines."""

from _nohassle import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nohassle.mapreduce import DataSource, TextSource, persist_all

__all__ = ["DataSource", "TextSource", "activate", "persist_all"]
__version__ = VERSION


def activate() -> None:
    """Makes `import pyspark`, its submodules and `import nhmr` give nohassle, for the rest of this process."""
    from nohassle import _pyspark

    _pyspark.install()


def __getattr__(name: str) -> object:
    """Pipelines are imported only by those who use them."""
    if name not in __all__:
        raise AttributeError(f"module 'nohassle' has no attribute {name!r}")
    from nohassle import mapreduce

    return getattr(mapreduce, name)
