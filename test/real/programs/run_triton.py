"""Runs the kernels as vLLM does, and compares their results with NumPy's.

Triton's own runtime compiles, loads and launches each kernel on a stream. The same launches are then captured in a
graph, which is replayed on new inputs. Only PyTorch's part, the memory and the stream, is played by this file.
"""
import ctypes
import os
import sys
import zlib

import numpy as np
import triton
import triton.language as tl
from triton.backends.amd.compiler import HIPBackend
from triton.backends.amd.driver import HIPDriver, HIPLauncher, HIPUtils

from triton_kernels import double, flash_attention, layer_norm, matrix_product

library = ctypes.CDLL(os.environ["TRITON_LIBHIP_PATH"])
generator = np.random.default_rng(1)
HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2
CAPTURE_GLOBALLY = 0


def hip(name: str, *args: object) -> None:
    status = getattr(library, name)(*args)
    if status != 0:
        raise RuntimeError(f"{name} returned {status}")


stream = ctypes.c_void_p()
hip("hipStreamCreate", ctypes.byref(stream))


class DriverWithoutTorch(HIPDriver):
    def __init__(self) -> None:
        self.utils = HIPUtils()
        self.launcher_cls = HIPLauncher
        self.get_current_device = lambda: 0
        self.get_current_stream = lambda device: stream.value


class Tensor:
    """Half-precision values on the GPU. `host` has those that were last written."""

    dtype = tl.float16

    def __init__(self, *shape: int) -> None:
        self.shape = shape
        self.size = ctypes.c_size_t(2 * int(np.prod(shape)))
        self.address = ctypes.c_void_p()
        hip("hipMalloc", ctypes.byref(self.address), self.size)

    def data_ptr(self) -> int:
        return self.address.value

    def randomize(self) -> None:
        values = generator.standard_normal(self.shape).astype(np.float16)
        hip("hipMemcpy", self.address, ctypes.c_void_p(values.ctypes.data), self.size, HOST_TO_DEVICE)
        self.host = values.astype(np.float64)

    def read(self) -> np.ndarray:
        values = np.empty(self.shape, np.float16)
        hip("hipMemcpy", ctypes.c_void_p(values.ctypes.data), self.address, self.size, DEVICE_TO_HOST)
        return values


ROWS, COLUMNS, DEPTH = 100, 80, 144
HEADS, GROUP, TOKENS, WIDTH = 4, 2, 75, 64
EPSILON, SCALE = 1e-5, WIDTH**-0.5

a, b, product = Tensor(ROWS, DEPTH), Tensor(DEPTH, COLUMNS), Tensor(ROWS, COLUMNS)
x, weight, bias, normed = Tensor(6, 1000), Tensor(1000), Tensor(1000), Tensor(6, 1000)
q, attended = Tensor(HEADS, TOKENS, WIDTH), Tensor(HEADS, TOKENS, WIDTH)
k, v = Tensor(HEADS // GROUP, TOKENS, WIDTH), Tensor(HEADS // GROUP, TOKENS, WIDTH)


def launch_all() -> None:
    tiles = (triton.cdiv(ROWS, 64), triton.cdiv(COLUMNS, 64))
    matrix_product[tiles](a, b, product, ROWS, COLUMNS, DEPTH, TILE=64, STEP=32)
    layer_norm[x.shape[:1]](x, weight, bias, normed, x.shape[1], EPSILON, BLOCK=1024)
    tiles = (triton.cdiv(TOKENS, 32), HEADS)
    flash_attention[tiles](q, k, v, attended, TOKENS, SCALE, GROUP=GROUP, WIDTH=WIDTH, TILE=32, num_warps=2)


def expected_norm() -> np.ndarray:
    centred = x.host - x.host.mean(1, keepdims=True)
    return centred / np.sqrt(x.host.var(1, keepdims=True) + EPSILON) * weight.host + bias.host


def expected_attention() -> np.ndarray:
    scores = q.host @ k.host.repeat(GROUP, 0).transpose(0, 2, 1) * SCALE
    weights = np.tril(np.exp(scores))
    return weights / weights.sum(2, keepdims=True) @ v.host.repeat(GROUP, 0)


def check(how: str, launch) -> None:
    for tensor in (a, b, product, x, weight, bias, normed, q, k, v, attended):
        tensor.randomize()
    launch()
    hip("hipStreamSynchronize", stream)
    for name, result, expected in (
        ("matrix product", product, a.host @ b.host),
        ("layer norm", normed, expected_norm()),
        ("flash attention", attended, expected_attention()),
    ):
        print(f"{name}, {how}: error {np.abs(result.read() - expected).max() / np.abs(expected).max()}")
        print(f"{name}, {how}: bits {zlib.crc32(result.read().tobytes()):x}")


# Triton asks PyTorch this, and uses buffer instructions if it is so.
HIPBackend.is_within_2gb = staticmethod(lambda tensor: True)
triton.runtime.driver.set_active(DriverWithoutTorch())
if sys.argv[1:] == ["wrong-mask"]:
    double[(1,)](weight, bias, weight.shape[0], BLOCK=1024)
    hip("hipStreamSynchronize", stream)
    sys.exit()
check("launched", launch_all)

graph, executable = ctypes.c_void_p(), ctypes.c_void_p()
hip("hipStreamBeginCapture", stream, CAPTURE_GLOBALLY)
launch_all()
hip("hipStreamEndCapture", stream, ctypes.byref(graph))
hip("hipGraphInstantiateWithFlags", ctypes.byref(executable), graph, ctypes.c_ulonglong(0))
check("in a graph", lambda: hip("hipGraphLaunch", executable, stream))
