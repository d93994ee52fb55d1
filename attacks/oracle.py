"""CLEAVE's oracle (Hosseini et al.): the white-box search, run on the proxy. It is not an upper bound."""

from attacks.contract.view import View
from attacks.parts.set_search import SetSearch
from graphs.edits import Edits


class Oracle(SetSearch):
    access = ("proxy",)

    def run(self, view: View) -> Edits:
        return self.search(view, view.proxy.estimate, view.proxy.loss)
