import pytest
from review.made_up import FINDINGS, audit_of, write_pairs


@pytest.fixture
def data(tmp_path):
    return write_pairs(tmp_path / "data", FINDINGS)


@pytest.fixture
def audit(data, tmp_path):
    return audit_of(data, tmp_path / "audit", FINDINGS)
