"""The public names, and where each one lives."""

from .analysis.result import History as History
from .analysis.result import Plan as Plan
from .analysis.result import Result as Result
from .api.backfill import Backfill as Backfill
from .api.backfill import backfill as backfill
from .api.history import history as history
from .api.judging import compare as compare
from .api.judging import gate as gate
from .api.judging import plan as plan
from .api.judging import summarize as summarize
from .api.running import run as run
from .api.storing import ingest as ingest
from .api.storing import runs as runs
from .api.storing import tag as tag
from .intervals.from_sums import cluster_interval as cluster_interval
from .model.errors import ClustergateError as ClustergateError
from .model.errors import ConfigurationError as ConfigurationError
from .model.errors import InputError as InputError
from .model.errors import StoreError as StoreError
from .model.errors import UnfinishedRunError as UnfinishedRunError
from .model.intervals import ClusterInterval as ClusterInterval
from .model.policy import Policy as Policy
from .model.policy import Rule as Rule
from .model.version import __version__ as __version__
from .read.yaml_files import load_policy as load_policy
