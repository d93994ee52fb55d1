"""The reference: search on the victim itself, to show how much the other attacks leave on the table."""

from collections.abc import Collection

from attacks.contract.view import View
from attacks.parts.set_search import SetSearch
from graphs.edits import Edits


class Whitebox(SetSearch):
    def access_on(self, task: str) -> Collection[str]:
        return ("weights", "labels") if task == "classification" else ("weights",)

    def run(self, view: View) -> Edits:
        if view.task.name == "classification" and view.victim.network.clean[view.target].argmax() != view.label:
            return view.edits()  # already wrong, and moving it might put it right
        return self.search(view, view.victim.estimate, view.victim.loss)
