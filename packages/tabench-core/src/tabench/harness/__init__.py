"""The runner: from a grid of cells to stored, certified runs."""
