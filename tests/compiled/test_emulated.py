"""The instruction sets that this processor may lack give the portable routines' results, to the bit."""

import platform
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent / "emulated"
SOURCES = Path(__file__).parents[2] / "fastsda" / "_kernels" / "simd"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        platform.machine() != "x86_64" or not shutil.which("gcc"), reason="needs GCC on x86-64"
    ),
]


def digests(folder, flags=(), compiler="gcc", emulator=()):
    """Whether the product was a fast one, and the hashes."""
    program = folder / "digest"
    options = ["-O2", "-ftree-vectorize", "-std=c11", "-ffp-contract=off", "-DISA=tested", "-DBITS=32", "-w"]
    files = [HERE / "digest.c", SOURCES / "bytes.c", SOURCES / "linear.c"]
    subprocess.run([compiler, *options, *flags, f"-I{SOURCES}", *files, "-o", program, "-lm"], check=True)
    is_fast, *hashes = subprocess.check_output([*emulator, program], text=True).split()
    return is_fast == "1", hashes


@pytest.fixture(scope="module")
def portable(tmp_path_factory):
    is_fast, hashes = digests(tmp_path_factory.mktemp("portable"))
    assert not is_fast
    assert len(set(hashes)) == 6
    return hashes


@pytest.mark.parametrize("macro", ["__AVXVNNI__", "__AVX512VNNI__"])
def test_vnni(macro, portable, tmp_path):
    if not Path("/usr/include/simde").is_dir():
        pytest.skip("needs SIMDe")
    flags = [f"-I{HERE}", "-D__AVX2__", f"-D{macro}", f"-DVECTOR_BYTES={64 if '512' in macro else 32}"]
    assert digests(tmp_path, flags) == (True, portable)


def test_arms_dot_product(portable, tmp_path):
    compiler, emulator = "aarch64-linux-gnu-gcc", "qemu-aarch64"
    if not (shutil.which(compiler) and shutil.which(emulator)):
        pytest.skip(f"needs {compiler} and {emulator}")
    flags = ["-static", "-march=armv8.2-a+dotprod"]
    assert digests(tmp_path, flags, compiler, [emulator, "-cpu", "neoverse-n1"]) == (True, portable)
