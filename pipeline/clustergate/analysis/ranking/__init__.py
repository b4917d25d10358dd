"""Several systems on one suite: their figures, the tests between them, and their ranks."""
