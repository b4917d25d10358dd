"""The kinds of metric, a file each. Importing a file registers its kinds."""

from importlib import import_module
from pkgutil import iter_modules

from clustergate.metrics.kind import KINDS, Kind, Metric, kind_of

for _file in iter_modules(__path__):
    import_module(f"{__name__}.{_file.name}")

__all__ = ["KINDS", "Kind", "Metric", "kind_of"]
