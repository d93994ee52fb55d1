"""Node classifiers: the GCN, its two defences and their training."""
