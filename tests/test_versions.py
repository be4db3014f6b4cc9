import numpy as np

from fastsda import __version__, show_versions


def test_show_versions(capsys):
    show_versions()
    facts = dict(line.strip().split(":", 1) for line in capsys.readouterr().out.splitlines())
    assert facts["fastsda"].strip() == __version__
    assert facts["numpy"].strip() == np.__version__
    assert facts.keys() >= {"python", "platform", "instruction set", "threads", "BLAS"}


def test_it_tells_what_the_fast_precision_is(capsys, instruction_set):
    show_versions()
    expected = "float32" if instruction_set in ("baseline", "neon") else "int8 with"
    assert f"fast precision: {expected}" in capsys.readouterr().out
