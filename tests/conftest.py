"""Fixtures and markers for every test."""

import os

import pytest

pytest.register_assert_rewrite("support")

from support import SANITIZED  # noqa: E402

# A sanitizer's own exit status is 1, which a test of an error would take for success.
for sanitizer in ("ASAN", "UBSAN", "TSAN"):
    os.environ.setdefault(f"{sanitizer}_OPTIONS", "exitcode=99")


def pytest_runtest_setup(item):
    if SANITIZED and item.get_closest_marker("unsanitized"):
        pytest.skip("needs a build without sanitizers")


@pytest.fixture
def save(tmp_path):
    """save(data, name) writes bytes or text under the test's own folder and returns the path."""

    def write(data, name="trace"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return write
