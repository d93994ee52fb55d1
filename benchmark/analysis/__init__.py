"""From rows to tables. Importing this brings in neither Ray nor Torch."""
