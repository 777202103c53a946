from pathlib import Path

import numpy as np
import pytest

import kineme


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real recordings are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def demo():
    return kineme.synthetic.skeleton()


@pytest.fixture(scope="session")
def model(demo):
    return kineme.HVGH(random_state=0).fit(demo.recordings)
