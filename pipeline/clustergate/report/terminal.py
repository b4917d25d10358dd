"""Until the commands import it from its new place."""

from clustergate.report.renderers.terminal import table as table
