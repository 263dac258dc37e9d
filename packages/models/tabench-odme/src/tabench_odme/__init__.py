"""Estimators of origin-destination demand from counts, a prior and sampled trips."""
