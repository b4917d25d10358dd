"""Evaluators: outputs and labels in, a score for each case out."""
