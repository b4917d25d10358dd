"""Results, policies and configurations, from files and frames."""
