"""NAG-R (Zhao et al., 2023): Nesterov's gradient in the target's own row, here on a student of the proxy."""

import torch

from attacks.contract.view import View
from attacks.parts.drift import StudentAttack
from graphs.edits import Edits
from victims.networks.field import Field

MOMENTUM = 0.9
STEP = 0.7


class NagR(StudentAttack):
    def run(self, view: View) -> Edits:
        if not len(view.partners):
            return view.edits()
        field, query = Field(view.prepared.network, view.target, view.partners), self.aim(view)
        weights, velocity, deleted = field.clean.clone(), torch.zeros_like(field.clean[0]), []
        for _ in range(min(view.budget, len(view.partners))):
            own_row = field.cosine_gradient(weights, query, MOMENTUM * STEP * velocity)[0][0]
            velocity = MOMENTUM * velocity + own_row / own_row.abs().sum().clamp(min=1e-30)
            lowest, place = (velocity * weights[0]).min(0)
            if lowest >= 0:
                break
            weights[:, place] = 0
            deleted.append(view.partners[int(place)])
        return view.edits(deleted)
