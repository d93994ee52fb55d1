"""AGPOA (Chen et al., 2025): gradient steps with momentum, here on a student of the proxy."""

from attacks.contract.view import View
from attacks.parts.descent import descend, filled
from attacks.parts.drift import StudentAttack
from graphs.edits import Edits


class AGPOA(StudentAttack):
    def run(self, view: View) -> Edits:
        if not len(view.partners):
            return view.edits()
        deleted = descend([(view.prepared.network, self.aim(view))], view.target, view.budget)
        return view.edits(filled(view.graph, view.target, deleted, view.budget))
