"""`run`: a project, its dataset, the calls to its system, and their scores."""
