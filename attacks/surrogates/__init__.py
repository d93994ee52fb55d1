"""Models that an attacker trains for itself."""
