"""Models that wrap a function or a program."""
