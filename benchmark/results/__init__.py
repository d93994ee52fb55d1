"""The result folder and its formats. Nothing here imports Ray or Torch."""
