"""From sources and a policy to measurements, decisions and what explains them."""
