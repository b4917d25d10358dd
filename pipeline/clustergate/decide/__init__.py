"""Tiers, rules, families and the gate, as pure functions."""
