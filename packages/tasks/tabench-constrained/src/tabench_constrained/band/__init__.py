"""Bounded rationality: travellers accept any route within a band above the cheapest."""
