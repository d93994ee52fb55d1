"""FGA (Chen et al., "Fast Gradient Attack on Network Embedding", 2018).

In each round, flip the edge whose gradient most raises the target's cross-entropy on a surrogate GCN.
"""

from attacks.contract.view import View
from attacks.parts.steepest import log_odds, steepest_flips
from attacks.parts.transfer import TransferAttack
from graphs.edits import Edits
from victims.networks.field import Field


class FGA(TransferAttack):
    def run(self, view: View) -> Edits:
        field = Field(view.models["surrogate"], view.target, view.partners)
        return view.edits(view.partners[steepest_flips(field, log_odds(view.label), view.budget)])
