import torch

from victims.modules.model import DropoutFromCPU, seeded


def test_masks_come_from_the_cpus_stream_on_any_device(device):
    layer, x = torch.nn.Dropout(0.4), torch.arange(200.0).view(20, 10)
    with seeded(3, device):
        expected = layer(x)
    with seeded(3, device), DropoutFromCPU():
        torch.testing.assert_close(layer(x.to(device)).cpu(), expected)
        torch.testing.assert_close(layer.eval()(x), x)


def test_a_device_without_a_generator_still_advances_the_cpus():
    before = torch.get_rng_state()
    with DropoutFromCPU():
        torch.nn.functional.dropout(torch.ones(9, device="meta"), 0.5)
    assert not torch.equal(before, torch.get_rng_state())
