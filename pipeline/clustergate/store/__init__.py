"""Immutable Parquet runs, their manifests and tags, in a folder or on S3."""
