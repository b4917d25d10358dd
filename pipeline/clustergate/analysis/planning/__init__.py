"""How many more clusters would settle each open rule."""
