"""The double against the real CuPy, which can be imported and inspected without a GPU."""

import ast
import inspect
import pickle
import re
from contextlib import suppress
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
from cupy_double import cupy as double


def offered(owner, path=()):
    """The path of every public name, and the thing itself."""
    for name, member in vars(owner).items():
        is_method = name.startswith("__") and inspect.isfunction(member)
        if is_method or not name.startswith("_"):
            yield (*path, name), member
            if isinstance(member, SimpleNamespace | type):
                yield from offered(member, (*path, name))


def real_counterpart(cupy, path):
    if path[:2] in (("cuda", "cublas"), ("cuda", "cusolver")):
        # Naming them loads NVIDIA's libraries, which are large. The bindings import without those.
        with suppress(ImportError):  # a name that CuPy lacked would raise AttributeError
            getattr(cupy.cuda, path[1])
        cupy, path = import_module(f"cupy_backends.cuda.libs.{path[1]}"), path[2:]
    for name in path:
        cupy = getattr(cupy, name)
    return cupy


def parameters(function):
    """The names of the positional parameters, and how many are required."""
    try:
        found = inspect.signature(function).parameters.values()
        positional = [p for p in found if p.kind <= p.POSITIONAL_OR_KEYWORD]
        return [p.name for p in positional], sum(p.default is p.empty for p in positional)
    except ValueError:  # Cython leaves the signature in the docstring, with C types
        listed = re.search(r"\w\((.*)\)", function.__doc__)[1].replace("\\*", "*")
        untyped = re.sub(r"\b\w+ (?=\w)", "", listed)
        found = ast.parse(f"def f({untyped}): ...").body[0].args
        names = [argument.arg for argument in found.posonlyargs + found.args]
        return names, len(names) - len(found.defaults)


def test_every_name_and_signature_is_cupys(real_cupy):
    n_signatures = 0
    for path, ours in offered(double):
        theirs, name = real_counterpart(real_cupy, path), path[-1]
        if isinstance(ours, int):
            assert ours == theirs, path
        elif isinstance(ours, type) and issubclass(ours, Exception):
            assert issubclass(theirs, ours.__base__), path
        elif callable(ours) and (name == "__call__" or not name.startswith("__")):
            if isinstance(ours, type) and "__init__" not in vars(ours):
                continue  # only CuPy makes these
            (our_names, we_require), (their_names, they_require) = parameters(ours), parameters(theirs)
            if isinstance(theirs, real_cupy.ufunc):  # the operands go by position alone
                assert sum(name != "out" for name in our_names) == theirs.nin, path
            else:
                assert our_names == their_names[: len(our_names)], path
                assert we_require >= they_require, path
            n_signatures += 1
    assert n_signatures > 40


def test_the_status_codes_are_cudas(real_cupy):
    error = real_cupy.cuda.runtime.CUDARuntimeError
    for status, name in {2: "MemoryAllocation", 35: "InsufficientDriver", 100: "NoDevice"}.items():
        assert error(status).status == status
        assert str(error(status)).startswith(f"cudaError{name}")


@pytest.mark.parametrize(
    ("path", "status", "name"),
    [
        (("cublas", "CUBLASError"), 3, "CUBLAS_STATUS_ALLOC_FAILED"),
        (("cusolver", "CUSOLVERError"), 2, "CUSOLVER_STATUS_ALLOC_FAILED"),
    ],
)
def test_the_libraries_codes_for_no_memory_are_theirs(real_cupy, path, status, name):
    error = real_counterpart(real_cupy, ("cuda", *path))(status)
    assert (error.status, str(error)) == (status, name)


def test_an_unpickled_array_lands_on_the_current_gpu(gpu_double):
    with double.cuda.Device(1):
        pickled = pickle.dumps(double.zeros(3))
        assert (pickle.loads(pickled) + 1).all()
    on_the_first = pickle.loads(pickled)
    with double.cuda.Device(1), pytest.raises(AssertionError, match="another GPU"):
        on_the_first + 1


@pytest.mark.parametrize(
    "mix",
    [
        lambda host, device: host + device,
        lambda host, device: device * host,
        lambda host, device: np.asarray(device),
        lambda host, device: np.sqrt(device),
        lambda host, device: double.sqrt(host),
        lambda host, device: double.ascontiguousarray(host),
        lambda host, device: device.__setitem__(..., host),
        lambda host, device: host.__setitem__(..., device),
    ],
)
def test_host_and_device_arrays_do_not_mix(gpu_double, mix):
    with double.cuda.Device(0), pytest.raises(TypeError):
        mix(np.zeros(3), double.zeros(3))
