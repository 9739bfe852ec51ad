"""The `chaos` fixture. pytest loads this for every project beside which chaosbench is installed, so it stays light."""

from functools import partial
from typing import TYPE_CHECKING

import pytest

import chaosbench

if TYPE_CHECKING:  # not a lazy import, which pytest would set off as it looks through this module
    from chaosbench.api.testing import Chaos


@pytest.fixture
def chaos(request: pytest.FixtureRequest) -> Chaos:
    """Runs an agent at a noise ratio or under scripted faults, and gives the Episode."""
    return chaosbench.Chaos(show=partial(request.node.add_report_section, "call", "chaosbench episode"))
