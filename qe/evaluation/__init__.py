"""Metrics, their intervals and significance, and tag thresholds."""
