from .analysis.loading import load as load
