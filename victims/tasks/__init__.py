"""The two tasks: their targets, permitted edits, losses and result columns."""
