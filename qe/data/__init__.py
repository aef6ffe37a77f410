"""Segments, estimates and feature tables, and the files that hold them."""
