"""The floor: uniformly drawn permitted flips."""

from attacks.contract.attack import Attack
from attacks.contract.view import View
from graphs.edits import Edits


class Random(Attack):
    flips_features = True

    def run(self, view: View) -> Edits:
        # A whole permutation, so that each budget's flips begin with the smaller budgets'.
        return view.numbered(view.rng.permutation(view.num_flips)[: view.budget])
