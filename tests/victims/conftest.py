import pytest
import torch

from tests.victims.cases import awkward_graph


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return torch.device(request.param)


@pytest.fixture(scope="session")
def graph():
    return awkward_graph()
