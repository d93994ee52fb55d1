"""Modules as users write them."""

import torch
from torch import nn
from torch.nn import functional as F
from torch_geometric import nn as pyg
from torch_geometric.utils import degree, scatter


class Plain(nn.Module):
    def __init__(self, in_channels, out_channels=3, hidden=8):
        super().__init__()
        self.first, self.second = pyg.SAGEConv(in_channels, hidden), pyg.SAGEConv(hidden, out_channels)
        self.between = nn.Identity()

    def forward(self, x, edge_index):
        return self.second(self.between(self.first(x, edge_index)).relu(), edge_index)


class Softmax(Plain):
    def forward(self, x, edge_index):
        return super().forward(x, edge_index).softmax(1)


class LogSoftmax(Plain):
    def forward(self, x, edge_index):
        return super().forward(x, edge_index).log_softmax(1)


class InPlace(Plain):
    def forward(self, x, edge_index):
        return super().forward(x.mul_(2).sub_(1), edge_index)


class Normed(Plain):
    def __init__(self, in_channels, norm):
        super().__init__(in_channels)
        self.between = nn.Sequential(getattr(pyg, norm)(8), nn.Dropout(0.5))


class Lazy(Plain):
    def __init__(self):
        super().__init__(-1)
        self.between = nn.LazyLinear(8)


class Tied(Plain):
    def __init__(self, in_channels):
        super().__init__(in_channels)
        self.between = nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 8))
        self.between[1].weight = self.between[0].weight


class Convolutions(nn.Module):
    def __init__(self, in_channels, layers=2, cached=False):
        super().__init__()
        self.layers = nn.ModuleList(pyg.GCNConv(size, 3, cached=cached) for size in [in_channels] + [3] * (layers - 1))

    def forward(self, x, edge_index):
        for layer in self.layers:
            x = layer(x, edge_index).tanh()
        return x


class Embedded(Plain):
    def __init__(self, in_channels, num_nodes):
        super().__init__(in_channels)
        self.table = nn.Embedding(num_nodes, in_channels)

    def forward(self, x, edge_index):
        return super().forward(x + self.table.weight, edge_index)


class Indexed(Embedded):
    def forward(self, x, edge_index):
        return Plain.forward(self, x + self.table(torch.arange(len(x), device=x.device)), edge_index)


class Pooled(Plain):
    def forward(self, x, edge_index):
        outputs = super().forward(x, edge_index)
        return outputs + outputs.amax(0)


class Faint(Plain):
    """Sees a third hop, too faintly for any comparison of numbers to tell."""

    def forward(self, x, edge_index):
        outputs = super().forward(x, edge_index)
        return outputs + 1e-9 * scatter(outputs[edge_index[0]], edge_index[1], dim_size=len(x))


class BySender(Plain):
    """Scales by the number of outgoing edges."""

    def forward(self, x, edge_index):
        return super().forward(x / (1 + degree(edge_index[0], len(x)))[:, None], edge_index)


class Drawn(Plain):
    """Holds a random tensor that is not part of its state."""

    def __init__(self, in_channels):
        super().__init__(in_channels)
        self.register_buffer("scale", torch.rand(in_channels), persistent=False)

    def forward(self, x, edge_index):
        return super().forward(x * self.scale, edge_index)


class DividesByDegree(Plain):
    def forward(self, x, edge_index):
        return super().forward(x, edge_index) / degree(edge_index[1], len(x))[:, None]


class AlwaysDropping(Plain):
    def forward(self, x, edge_index):
        return super().forward(F.dropout(x), edge_index)


class Remembering(Plain):
    def forward(self, x, edge_index):
        return super().forward(x, self.__dict__.setdefault("edges", edge_index))


class Returning(Plain):
    def __init__(self, in_channels, what):
        super().__init__(in_channels)
        self.what = what

    def forward(self, x, edge_index):
        outputs = super().forward(x, edge_index)
        return {"pair": (outputs, x), "pooled": outputs.mean(0), "nan": outputs * torch.nan}[self.what]
