"""The tests that Optuna ships for samplers."""

import pytest
from optuna.testing import pytest_samplers as shipped

from driftswarm.optuna import Sampler


class TestSampler(
    shipped.BasicSamplerTestCase, shipped.RelativeSamplerTestCase, shipped.SingleOnlySamplerTestCase
):
    @pytest.fixture
    def sampler(self):
        return lambda: Sampler(seed=0)
