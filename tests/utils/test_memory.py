import os
from types import SimpleNamespace

import psutil
import pytest
from support import bag_of_words

from fastsda import MSDA
from fastsda._utils import memory
from fastsda._utils.memory import Need, available_memory, require_memory

GB = 10**9
UNLIMITED = "9223372036854771712\n"  # as version 1 writes it


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """100 GB of free memory and 10 of swap, of which this process has 1. Call it to write control groups."""

    def write(memberships, files):
        for name, text in {"memberships": memberships, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    free = psutil.virtual_memory()
    used = psutil.Process().memory_info()
    monkeypatch.setattr(psutil, "virtual_memory", lambda: free._replace(available=100 * GB, total=120 * GB))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(free=10 * GB))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda self: used._replace(rss=GB, vms=2 * GB))
    monkeypatch.delattr(psutil, "RLIMIT_AS", raising=False)
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "memberships")
    return write


GROUPS = {
    "version 2, the parent": (
        "0::/job/step:1\n",
        {"job/step:1/memory.max": "max\n", "job/memory.max": f"{5 * GB}\n", "other/memory.max": "1\n"},
    ),
    "version 2, the group itself": (
        "0::/job/step\n",
        {"job/step/memory.max": f"{5 * GB}\n", "job/memory.max": f"{9 * GB}\n"},
    ),
    "version 2, a container": ("0::/\n", {"memory.max": f"{5 * GB}\n"}),
    "version 1, the parent": (
        "5:cpu:/other\n4:blkio,memory:/job/step\n0::/\n",
        {
            "memory/job/step/memory.limit_in_bytes": UNLIMITED,
            "memory/job/memory.limit_in_bytes": f"{5 * GB}\n",
            "memory/other/memory.limit_in_bytes": "1\n",
        },
    ),
    "version 1, a container": ("4:memory:/docker/abc\n", {"memory/memory.limit_in_bytes": f"{5 * GB}\n"}),
    "version 1, a parent outside the container": (
        "4:memory:/pod/abc\n",
        {
            "memory/memory.limit_in_bytes": UNLIMITED,
            "memory/memory.stat": f"cache 7\nhierarchical_memory_limit {5 * GB}\ntotal_rss 8\n",
        },
    ),
}


@pytest.mark.skipif(os.name != "posix", reason="control groups have names that only POSIX allows")
@pytest.mark.parametrize("layout", GROUPS)
def test_the_tightest_control_group_counts(machine, layout):
    machine(*GROUPS[layout])
    assert available_memory() == 4 * GB
    with pytest.raises(MemoryError, match=r"4\.0 GB is available\. To need less, do less"):
        require_memory(Need(5 * GB, "a test", "do less"))


@pytest.mark.parametrize("memberships", [None, "", "nonsense\n", "0::/job\n"])
def test_without_a_limit_the_machine_counts(machine, memberships):
    if memberships is not None:
        machine(memberships, {"job/memory.max": "max\n"})
    assert available_memory() == 110 * GB


def test_a_limit_on_the_address_space_counts(machine, monkeypatch):
    monkeypatch.setattr(psutil, "RLIMIT_AS", 9, raising=False)
    monkeypatch.setattr(psutil, "RLIM_INFINITY", -1, raising=False)
    monkeypatch.setattr(psutil.Process, "rlimit", lambda self, resource: (5 * GB, -1), raising=False)
    assert available_memory() == 3 * GB


def fail_with(error):
    def fail(*arguments):
        raise error

    return fail


def test_unknown_swap_refuses_only_what_no_page_file_could_hold(machine, monkeypatch):
    monkeypatch.setattr(psutil, "swap_memory", fail_with(RuntimeError("PdhAddEnglishCounterW failed.")))
    assert available_memory() == (100 + 3 * 120) * GB


@pytest.mark.parametrize("error", [RuntimeError(), OSError(), KeyError(), psutil.AccessDenied()], ids=repr)
def test_a_fit_goes_on_when_nothing_can_be_measured(monkeypatch, error):
    for name in ("virtual_memory", "swap_memory", "Process"):
        monkeypatch.setattr(psutil, name, fail_with(error))
    monkeypatch.setattr(memory, "_TOO_SMALL_TO_CHECK", 0)
    assert len(MSDA(n_layers=3).fit(bag_of_words()).coefs_) == 3
