"""Suites: reading and checking them, and turning their names into datasets, victims and attacks."""
