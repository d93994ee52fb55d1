"""Trained models that give exact outputs under a batch of edits."""
