"""Checking submissions, which are untrusted data, and building their site."""
