import torch
from torch_geometric.nn import GraphConv


class Net(torch.nn.Module):
    def __init__(self, in_channels, out_channels, hidden=16):
        super().__init__()
        self.first = GraphConv(in_channels, hidden, aggr="mean")
        self.dropout = torch.nn.Dropout(0.5)
        self.second = GraphConv(hidden, out_channels, aggr="mean")

    def forward(self, x, edge_index):
        hidden = self.dropout(self.first(x, edge_index).relu())
        return self.second(hidden, edge_index)
