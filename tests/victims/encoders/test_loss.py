import pytest
import torch

from tests.plain.contrastive import plain_loss
from victims.encoders.loss import contrastive_loss


def both_ways(nodes, temperature, tile, dtype, device):
    views = torch.randn(2, nodes, 16, generator=torch.Generator().manual_seed(0)).to(device).requires_grad_()
    losses = contrastive_loss(views.to(dtype), temperature, tile), plain_loss(*views.double(), temperature).float()
    return losses, [torch.autograd.grad(3 * loss, views)[0] for loss in losses]


@pytest.mark.parametrize("temperature", [0.05, 0.5])
@pytest.mark.parametrize(("nodes", "tile"), [(2, None), (64, 64), (101, 64), (101, None)])
def test_the_tiled_loss_and_its_gradient_equal_the_plain_ones(nodes, tile, temperature, device):
    losses, gradients = both_ways(nodes, temperature, tile, torch.float32, device)
    torch.testing.assert_close(*losses, rtol=1e-4, atol=1e-5)
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-5)


def test_bfloat16_stays_close(device):
    losses, (ours, plain) = both_ways(101, 0.4, 64, torch.bfloat16, device)
    torch.testing.assert_close(*losses, rtol=5e-3, atol=0)
    assert (ours - plain).norm() < 0.02 * plain.norm()
