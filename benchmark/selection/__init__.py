"""Choosing an attack's options on the validation targets."""
