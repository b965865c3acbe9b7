"""Fast batch jobs with no JVM. `nohassle.sql` has PySpark's DataFrame API."""

from _nohassle import VERSION

__all__ = ["activate"]
__version__ = VERSION


def activate() -> None:
    """Makes `import pyspark` and its submodules give nohassle, for the rest of this process."""
    from nohassle import _pyspark

    _pyspark.install()
