"""The classifiers that transfer attacks train on the labels they are given."""

from victims.classifiers.gcn import GCN
from victims.options import Rate


class LinearGCN(GCN):
    """Â²XW₁W₂: no ReLU, biases or dropout. It is SGC (Wu et al. 2019) with its weights in two factors."""

    linear = True

    dropout: Rate = 0.0


class EarlyStoppedLinearGCN(LinearGCN):
    """Nettack's surrogate."""

    patience = 30
