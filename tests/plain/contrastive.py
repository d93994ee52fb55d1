"""GRACE as it is usually written: PyG's layers and whole similarity matrices."""

import torch
from torch import nn
from torch.nn.functional import normalize
from torch_geometric.nn import GCNConv
from torch_geometric.utils import dropout_edge, mask_feature


def plain_loss(first, second, temperature):
    def one_way(anchors, twins):
        within, between = ((anchors @ others.T / temperature).exp() for others in (anchors, twins))
        return -(between.diag() / (between.sum(1) + within.sum(1) - within.diag())).log()

    first, second = normalize(first), normalize(second)
    return ((one_way(first, second) + one_way(second, first)) / 2).mean()


class PlainGRACE(nn.Module):
    """Takes its settings from a `victims.encoders.retrievers.GRACE`. Each call of `epoch` is one training step."""

    def __init__(self, recipe, graph, device):
        super().__init__()
        self.recipe, self.data, width = recipe, graph.to_pyg().to(device), recipe.width
        self.first, self.second = GCNConv(self.data.num_features, recipe.hidden), GCNConv(recipe.hidden, width)
        self.activation = nn.PReLU()
        self.head = nn.Sequential(nn.Linear(width, width), nn.ELU(), nn.Linear(width, width))
        self.to(device)
        self.optimiser = torch.optim.Adam(self.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay)

    def forward(self, x, edge_index):
        return self.activation(self.second(self.activation(self.first(x, edge_index)), edge_index))

    def epoch(self):
        recipe, data = self.recipe, self.data
        rates = [(recipe.edge_drop_1, recipe.feature_drop_1), (recipe.edge_drop_2, recipe.feature_drop_2)]
        views = [self(mask_feature(data.x, f)[0], dropout_edge(data.edge_index, p)[0]) for p, f in rates]
        loss = plain_loss(*map(self.head, views), recipe.temperature)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return loss.item()
