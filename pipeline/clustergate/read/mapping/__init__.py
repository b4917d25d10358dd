"""From a raw `Table` to the one case table."""
