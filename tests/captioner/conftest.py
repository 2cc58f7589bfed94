import numpy as np
import pytest
import torch

from seensaid.captioner.architectures import ARCHITECTURES, Shape
from seensaid.training import VisualSource


@pytest.fixture(params=ARCHITECTURES)
def network(request, source):
    torch.manual_seed(0)
    return ARCHITECTURES[request.param](Shape.of(source, 4, 12), "tiny").eval()


@pytest.fixture
def source():
    rng = np.random.default_rng(0)
    pooled, grid = rng.normal(size=(10, 5)), rng.normal(size=(10, 16, 7))
    boxes = np.sort(rng.random((10, 6, 2, 2)), axis=2).reshape(10, 6, 4)
    regions = np.concatenate([boxes, rng.normal(size=(10, 6, 3))], axis=-1)
    return VisualSource(pooled, grid, torch.device("cpu"), regions)
