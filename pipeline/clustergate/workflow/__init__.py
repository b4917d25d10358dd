"""Resolves sources and puts the stages in order."""
