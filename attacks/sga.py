"""SGA (Li et al., "Adversarial Attack on Large Scale Graph", 2021), at the target's own edges.

Follow a linear surrogate's gradient towards the strongest wrong class, among the target's neighbours and a few
nodes of that class.
"""

import numpy as np

from attacks.contract.view import Scene, View
from attacks.parts.steepest import flip_gradient, lead, steepest_flips
from attacks.parts.transfer import TransferAttack, strongest_rival
from attacks.surrogates.classifiers import LinearGCN
from graphs.edits import Edits
from victims.networks.field import Field


class SGA(TransferAttack):
    surrogate = LinearGCN

    def prepare(self, scene: Scene) -> np.ndarray:
        """Every node's predicted class, in place of the true ones that the access does not include."""
        return scene.models["surrogate"].clean.argmax(1).cpu().numpy()

    def run(self, view: View) -> Edits:
        network, target, neighbours = view.models["surrogate"], view.target, view.graph.neighbours(view.target)
        rival = strongest_rival(network.clean[target].cpu().numpy(), view.label)
        slope = lead(view.label, rival)

        strangers = np.setdiff1d(np.flatnonzero(view.prepared == rival), np.r_[target, neighbours], assume_unique=True)
        wide = Field(network, target, np.r_[strangers, neighbours], fixed_degrees=True)
        promise = flip_gradient(wide, wide.clean, slope)[: len(strangers)].cpu().numpy()
        partners = np.union1d(neighbours, strangers[np.argsort(promise, kind="stable")[: view.budget + 1]])

        field = Field(network, target, partners, fixed_degrees=True)
        return view.edits(partners[steepest_flips(field, slope, view.budget)])
