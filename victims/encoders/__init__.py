"""Self-supervised encoders for retrieval, and their contrastive training."""
