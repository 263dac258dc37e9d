"""Shortest paths on a customizable contraction hierarchy, many origins at once."""
