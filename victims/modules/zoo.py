"""Standard architectures as victims of either task. `for_task` gives the class to make."""

from typing import ClassVar

from graphs.graph import Graph
from victims.modules.model import Model
from victims.modules.training import ModuleVictim, SelfSupervised, Supervised
from victims.options import Count, NonNegative, Positive, Rate, Share
from victims.recipe import Victim


class Architecture(ModuleVictim):
    """Each direct subclass holds the options of a model in `layers`; its own subclasses add a task's training."""

    tasks: ClassVar[tuple[str, ...]] = ("classification", "retrieval")
    layout: ClassVar[str]

    @classmethod
    def for_task(cls, task: str) -> type[Victim]:
        return next((kind for kind in (cls, *cls.__subclasses__()) if kind.tasks == (task,)), cls)

    def build(self, graph: Graph, outputs: int) -> Model:
        from victims.modules import layers

        training = {*Supervised.model_fields, *SelfSupervised.model_fields}
        return getattr(layers, self.layout)(graph.inputs.shape[1], outputs, **self.model_dump(exclude=training))


class GAT(Architecture):
    """Veličković et al., 2018."""

    layout = "GATModel"

    hidden: Count = 8  # for each head
    heads: Count = 8
    dropout: Rate = 0.6


class SAGE(Architecture):
    """Hamilton et al., 2017, with the mean over all neighbours."""

    layout = "SAGEModel"

    hidden: Count = 64
    dropout: Rate = 0.5


class GIN(Architecture):
    """Xu et al., 2019, with ε = 0."""

    layout = "GINModel"

    hidden: Count = 64
    dropout: Rate = 0.5


class SGC(Architecture):
    """Wu et al., 2019."""

    layout = "SGCModel"

    hops: Count = 2


class APPNP(Architecture):
    """Gasteiger et al., 2019."""

    layout = "APPNPModel"

    hidden: Count = 64
    dropout: Rate = 0.5
    hops: Count = 10
    teleport: Share = 0.1


class MLP(Architecture):
    """Two layers that read no edges."""

    layout = "MLPModel"

    hidden: Count = 64
    dropout: Rate = 0.5


class GATClassifier(Supervised, GAT):
    learning_rate: Positive = 0.005


class SAGEClassifier(Supervised, SAGE):
    pass


class GINClassifier(Supervised, GIN):
    pass


class SGCClassifier(Supervised, SGC):
    weight_decay: NonNegative = 5e-3


class APPNPClassifier(Supervised, APPNP):
    pass


class MLPClassifier(Supervised, MLP):
    pass


# The views are noise enough, so retrievers have no dropout by default.


class GATRetriever(SelfSupervised, GAT):
    hidden: Count = 32
    dropout: Rate = 0.0


class SAGERetriever(SelfSupervised, SAGE):
    hidden: Count = 256
    dropout: Rate = 0.0


class GINRetriever(SelfSupervised, GIN):
    hidden: Count = 256
    dropout: Rate = 0.0


class SGCRetriever(SelfSupervised, SGC):
    pass


class APPNPRetriever(SelfSupervised, APPNP):
    hidden: Count = 256
    dropout: Rate = 0.0


class MLPRetriever(SelfSupervised, MLP):
    hidden: Count = 256
    dropout: Rate = 0.0
