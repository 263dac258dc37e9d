"""The US cities of Xu et al. (2024)."""
