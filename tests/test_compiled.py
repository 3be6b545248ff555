"""What compiled kernels keep between processes."""

import os
import subprocess
import sys

import pytest

from aerogaze import compiled


def test_neither_a_patch_nor_an_edit_to_another_file_leaves_a_stale_kernel(tmp_path):
    head = "from aerogaze.compiled import kernel\n"
    inner = head + "SIZE = 2\n@kernel\ndef inner(x):\n    return SIZE {} x\n"
    outer = head + "from inner import inner\n@kernel\ndef outer(x):\n    return inner(x)\n"
    (tmp_path / "inner.py").write_text(inner.format("*"))
    (tmp_path / "outer.py").write_text(outer)

    def answer_and_hits(patch="pass"):
        program = (
            f"import inner; {patch}; from outer import outer; "
            "print(outer(5), len(outer.stats.cache_hits))"
        )
        return subprocess.check_output([sys.executable, "-Bc", program], cwd=tmp_path).split()

    assert answer_and_hits("inner.SIZE = 3") == [b"15", b"0"]
    assert answer_and_hits() == [b"10", b"0"]
    assert answer_and_hits() == [b"10", b"1"]
    (tmp_path / "inner.py").write_text(inner.format("+"))
    assert answer_and_hits() == [b"7", b"0"]


def test_a_kernel_works_where_no_folder_can_be_written(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr(os, "makedirs", refuse)
    with pytest.raises(RuntimeError, match="no locator"):
        compiled.njit(cache=True)(lambda x: x + 1)
    assert compiled.kernel(lambda x: x + 1)(1) == 2
