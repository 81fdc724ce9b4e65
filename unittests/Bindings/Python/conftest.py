"""Settings that keep the tests quick and repeatable."""

import os
import tempfile

import pytest
from hypothesis import HealthCheck, configuration, settings
from recorded import Recorded

# SciPy reads this when it is imported.
os.environ["SCIPY_ARRAY_API"] = "1"
os.environ["LATTEN_CACHE_DIR"] = "off"

storage = tempfile.TemporaryDirectory()
configuration.set_hypothesis_home_dir(storage.name)
# Each example compiles a program. Set the variable to search for longer.
settings.register_profile(
    "latten",
    max_examples=int(os.environ.get("LATTEN_TEST_EXAMPLES", "12")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("latten")


@pytest.fixture(scope="module")
def recorded(request):
    results = Recorded(request.path.stem)
    yield results
    results.finish()


@pytest.fixture
def pytorch(recorded, request):
    """Maps a function that uses PyTorch to the arrays that it returns."""
    return lambda compute, name=request.node.name: recorded.get(name, compute)
