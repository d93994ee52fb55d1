"""The built-in modules as they are usually written: PyG's unchanged layers on dense features."""

import torch
from torch import nn
from torch_geometric import nn as pyg


def plain_module(victim, weights):
    """The usual form of a trained victim from `victims.modules.zoo`."""
    w = {name: torch.tensor(value) for name, value in weights.items()}
    matrix, outputs = w["weight"].T, int(w["outputs_and_seed"][0])
    width, features = matrix.shape

    def part(prefix):
        return {name.removeprefix(prefix): value for name, value in w.items() if name.startswith(prefix)}

    def loaded(layer, state):
        layer.load_state_dict(state)
        return layer

    def linear(weight, bias):
        return loaded(nn.Linear(*weight.shape[::-1]), {"weight": weight, "bias": bias})

    def perceptron(entry, prefix):
        return nn.Sequential(entry, nn.ReLU(), linear(**part(f"{prefix}3.")))

    def gin(entry, prefix):
        convolution = pyg.GINConv(nn.Identity())
        convolution.nn = perceptron(entry, prefix)  # set afterwards, as the constructor resets it
        return convolution

    match victim.layout:
        case "GATModel":
            first = loaded(pyg.GATConv(features, victim.hidden, victim.heads), {**part("first."), "lin.weight": matrix})
            layers = [first, nn.ELU(), loaded(pyg.GATConv(width, outputs), part("second."))]
        case "SAGEModel":
            sent, own = matrix.chunk(2)
            state = {"lin_l.weight": sent, "lin_l.bias": w["between.0.bias"], "lin_r.weight": own}
            first = loaded(pyg.SAGEConv(features, victim.hidden), state)
            layers = [first, nn.ReLU(), loaded(pyg.SAGEConv(victim.hidden, outputs), part("second."))]
        case "GINModel":
            first = gin(linear(matrix, w["first.nn.0.bias"]), "first.nn.")
            layers = [first, nn.ReLU(), gin(linear(**part("second.nn.0.")), "second.nn.")]
        case "SGCModel":
            state = {"lin.weight": matrix, **part("convolution.")}
            layers = [loaded(pyg.SGConv(features, outputs, victim.hops), state)]
        case _:
            layers = [perceptron(linear(matrix, w["rest.0.bias"]), "rest.")]
            layers += [pyg.APPNP(victim.hops, victim.teleport)] if victim.layout == "APPNPModel" else []
    return Chain(layers).eval()


class Chain(nn.ModuleList):
    def forward(self, x, edge_index):
        for layer in self:
            x = layer(x, edge_index) if isinstance(layer, pyg.MessagePassing) else layer(x)
        return x
