"""Any PyG module with `forward(x, edge_index)` as a victim: the built-in ones and the user's own."""
