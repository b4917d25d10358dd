"""Calls the user's functions: concurrently, under a time-out, and whatever they raise."""
