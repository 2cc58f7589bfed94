import numpy as np
import pytest
import torch

from seensaid.captioner.architectures import ARCHITECTURES, Shape
from seensaid.training import VisualSource


@pytest.fixture(params=ARCHITECTURES)
def network(request):
    torch.manual_seed(0)
    return ARCHITECTURES[request.param](
        Shape(pooled_width=5, grid_width=7, grid_side=4, words=12), "tiny"
    ).eval()


@pytest.fixture
def source():
    rng = np.random.default_rng(0)
    return VisualSource(rng.normal(size=(10, 5)), rng.normal(size=(10, 16, 7)), torch.device("cpu"))
