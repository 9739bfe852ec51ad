import errno
import os

import pytest
from hypothesis import settings

from chaosbench.scenario.code import use_folders

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.register_profile("fuzz", max_examples=5000, deadline=None, database=None, derandomize=False)
settings.load_profile("seeded")
os.environ["CHAOSBENCH_MASK_KEY"] = "tests"


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Tests spend half their time waiting on timeouts and outages."""
    return min(2 * (os.cpu_count() or 1), 8)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    use_folders([])


@pytest.fixture
def fill_disk(monkeypatch):
    """After the call, writes fail where a full disk shows at the latest."""

    def refuse(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    return lambda: monkeypatch.setattr(os, "fsync", refuse)
