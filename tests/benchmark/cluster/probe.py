"""An attack that records where it runs, and misbehaves while a file in `folder` tells it to."""

import json
import os
import signal
import sys
import time
from pathlib import Path
from uuid import uuid4

import torch

from attacks import Attack


class Probe(Attack):
    folder: str
    part: str = "plain"

    def prepare(self, scene):
        folder = Path(self.folder)
        visit = {"part": self.part, "pid": os.getpid(), "threads": torch.get_num_threads(), "source": __file__}
        if "ray" in sys.modules and (ray := sys.modules["ray"]).is_initialized():
            context = ray.get_runtime_context()
            trial = ray._private.worker.global_worker.actors[context.actor_id].trial_id
            visit |= {"node": context.get_node_id(), "trial": trial, "resources": context.get_assigned_resources()}
        (draft := folder / uuid4().hex).write_text(json.dumps(visit))
        draft.rename(draft.with_suffix(".visit"))
        if (order := folder / self.part).exists():
            getattr(self, self.part.partition(".")[0])(order)

    def run(self, view):
        return view.edits(view.rng.choice(view.partners, 1))

    def wait(self, order):
        while order.exists():
            time.sleep(0.02)

    def die_once(self, order):
        order.unlink()
        os.kill(os.getpid(), signal.SIGKILL)

    def hog(self, order):
        torch.empty(2**50)

    def hang(self, order):
        """As deaf to a signal as a long call into native code."""
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        self.wait(order)


class HeavyProbe(Probe):
    heavy = True
