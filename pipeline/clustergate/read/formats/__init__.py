"""A file per format, each ending in a raw `Table`."""
