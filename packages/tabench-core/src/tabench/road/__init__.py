"""The road network, its demand and its link costs."""
