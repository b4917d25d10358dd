"""Release decisions for AI systems, with intervals that respect clustered cases."""
