"""Picks among the validated methods. The only caller of the kernels."""
