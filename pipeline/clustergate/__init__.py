"""Release decisions for AI systems, with intervals that respect clustered cases.

import clustergate as cg

result = cg.gate("results.jsonl", "release.yaml")
result.allowed
"""

import lazy_loader

# The names in `__init__.pyi` load on first use, so that `--help` waits for no heavy library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
