import numpy as np
import pytest
import torch

from seensaid.training import VisualSource, inputs


@pytest.mark.parametrize(("free", "kept"), [(2 * 5 * 28, True), (2 * 5 * 28 - 1, False)])
def test_features_are_copied_only_if_they_fit_in_half_of_the_free_memory(free, kept, monkeypatch):
    monkeypatch.setattr(inputs, "free_gpu_bytes", lambda device: free)
    monkeypatch.setattr(inputs, "_ROWS_PER_COPY", 2)
    values = np.arange(70, dtype=np.float16).reshape(5, 7, 2)  # 28 bytes an image
    source = VisualSource(values[:, 0], values[:, 1:], torch.device("cpu")).kept_on_device()
    assert isinstance(source.grid, torch.Tensor) == kept
    pooled, grid, _ = source[np.array([4, 1])]
    assert pooled.tolist() == [[56, 57], [14, 15]] and grid.tolist() == values[[4, 1], 1:].tolist()
