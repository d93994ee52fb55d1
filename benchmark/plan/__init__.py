"""The plan: every model and cell that a suite asks for, checked before anything trains."""
