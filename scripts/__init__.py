"""What the nox sessions and the repository's tests know about this checkout."""
