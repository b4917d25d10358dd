"""The validation grid: how often each method errs on populations whose truth is known."""
