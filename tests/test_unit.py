"""Run each C program of tests/unit, from the project's root and with a TMPDIR of its own."""

import pytest

from support import BUILD, ROOT, run


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/unit/*.c")))
def test_unit(name, tmp_path):
    run(BUILD / "tests/unit" / name, cwd=ROOT, env={"TMPDIR": tmp_path})
