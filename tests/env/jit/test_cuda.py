"""The CUDA target, with small kernels and a fake driver. `make test` runs both backends."""

import ctypes
import enum
import functools
import math
import struct
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numba
import numpy as np
import pytest

from dominoes_agents.networks.pytorch.devices import kernel_device, resolve_device
from dominoes_env import DominoesError
from dominoes_env.jit import cuda, fetch_add, for_each_row, local_copy
from dominoes_env.jit.cuda import driver, ptx
from dominoes_env.jit.cuda.cache import cached
from dominoes_env.jit.cuda.entry import entry_code
from dominoes_env.jit.cuda.parameters import pack
from dominoes_env.jit.intrinsics import (
    copy_record,
    keep_lowest,
    load_word,
    pick_bits,
    prefetch,
    store_bits,
    store_word,
)
from gpu_emulator import run_grid
from ptx_helpers import assemble, checked_ptx

RECORD = np.dtype([("flag", np.int8), ("words", np.int64, 40), ("last", np.int16)], align=True)
TEMPLATES = np.array([(1, np.arange(40), 3), (2, -np.arange(40), 4)], RECORD)
PICKS = np.array([*range(16), *[1, 2, 4, 8, 16, 32, 64, 128] * 2], np.uint8)
EVERY_OTHER = np.arange(20)[::2]


class Pair(NamedTuple):
    values: Any
    factor: float


@for_each_row
def scale(row, pair, negate, out):
    out[row] = pair.values[row] * pair.factor * (-1 if negate else 1)


@for_each_row
def echo(row, flag, byte, single, short, double, unsigned, whole, out):
    out[0], out[1], out[2], out[3] = flag, byte, single, short
    out[4], out[5], out[6] = double, unsigned, whole


@for_each_row
def move_bytes(row, given, out):
    word = load_word(given[row], 1)
    prefetch(out[row], 0), prefetch(PICKS, 0)
    store_bits(out[row], 1, word, 32)
    pick_bits(out[row], 33, word, ~word, PICKS)
    store_word(out[row], 49, word)


@for_each_row
def copy_and_count(row, records, total, lowest):
    record = local_copy(TEMPLATES[row & 1])
    record.words[row % 40] = -row
    copy_record(records[row], record)
    fetch_add(total, row)
    keep_lowest(lowest, -row)


@for_each_row
def shift(row, amounts):
    amounts[row] = 1 << amounts[row]


@for_each_row
def exponentiate(row, values):
    values[row] = math.exp(values[row])


@for_each_row
def look_up(row, values):
    values[row] = EVERY_OTHER[row]


def described(array):
    strides = tuple(stride // array.itemsize for stride in array.strides)
    return cuda.DeviceArray(array.ctypes.data, array.shape, strides, array.dtype)


def signature_of(*arguments):
    return pack(1, tuple(described(one) for one in arguments))[0]


@pytest.fixture
def kernels(each_gpu):
    return kernel_device(resolve_device(each_gpu))


def test_numbers_of_every_width_arrive_whole(kernels):
    numbers = True, np.int8(-3), np.float32(0.1), np.int16(-300), 0.1, np.uint32(2**31), -(2**40)
    out = kernels.zeros(7, np.float64)
    kernels.run(echo, 1, *numbers, out)
    assert out.tolist() == [float(number) for number in numbers]


@pytest.mark.parametrize("count", [0, 1, 63, 64, 65, 200])
def test_each_row_below_the_count_is_done_and_no_other(kernels, count):
    values, out = kernels.arange(600)[::2], kernels.zeros(300, np.float32)
    kernels.run(scale, count, Pair(values, 0.5), True, out)
    assert out.tolist() == [-row if row < count else 0 for row in range(300)]


@pytest.mark.parametrize("by_column", [False, True])
def test_several_bytes_move_at_once_in_any_layout(kernels, by_column):
    given = np.random.default_rng(0).integers(-128, 128, (70, 9), np.int8)
    expected = np.zeros((70, 58), np.int8)
    move_bytes(70, 1, given, expected)
    source, out = (kernels.zeros(one.shape, np.int8, by_column) for one in (given, expected))
    source[:] = kernels.upload(given)
    kernels.run(move_bytes, 70, source, out)
    assert (kernels.download(out) == expected).all()
    assert (expected[:, 49:57] == given[:, 1:]).all()


def test_records_are_copied_whole_and_all_threads_count(kernels):
    records, totals = kernels.empty(100, RECORD), kernels.zeros(2, np.int64)
    kernels.run(copy_and_count, 100, records, totals[:1], totals[1:])
    expected, rows = np.tile(TEMPLATES, 50), np.arange(100)
    expected["words"][rows, rows % 40] = -rows
    assert (kernels.download(records) == expected).all()
    assert totals.tolist() == [4950, -99]


def test_the_emulator_shifts_as_a_gpu_does(emulated_gpu):
    kernels = kernel_device(resolve_device("cpu"))
    amounts = kernels.upload(np.array([3, 64, 65, -1]))
    kernels.run(shift, 4, amounts)
    assert amounts.tolist() == [8, 0, 0, 0]


def test_the_emulator_faults_on_a_misaligned_address():
    amounts = np.zeros(17, np.uint8)[1:].view(np.int64)
    with pytest.raises(RuntimeError, match="misaligned"):
        run_grid(shift.function, *pack(2, (described(amounts),)), 1, 64)


def test_no_shape_or_layout_changes_the_types():
    table = np.zeros((5, 7), np.int8)
    arrays = table, table.T, table[:1], table[:, :1], table[:0], table[::2], table.T[:1]
    assert len({signature_of(array) for array in arrays}) == 1
    assert signature_of(table) not in (signature_of(table[0]), signature_of(table.view(bool)))


def test_strided_bytes_atomics_and_tables_of_records_are_valid_ptx(tmp_path):
    table, words = np.zeros((1, 1), np.int8), np.zeros(1, np.int64)
    moving = checked_ptx(move_bytes, signature_of(table, table))
    counting = checked_ptx(copy_and_count, signature_of(TEMPLATES, words, words))
    assert "call void @llvm.prefetch" not in entry_code(
        move_bytes.function, signature_of(table, table)
    )
    assert "st.global.b64" not in moving
    assert counting.count("atom.") == 2
    assert ".global .align 1 " not in counting
    for text in (moving, counting):
        assemble(text, tmp_path)


@pytest.mark.parametrize(
    ("kernel", "cause"), [(exponentiate, "has no .*exp"), (look_up, "global array")]
)
def test_a_kernel_that_needs_the_host_is_refused(kernel, cause):
    with pytest.raises(DominoesError, match=f"{kernel.function.__name__} cannot run .*{cause}"):
        ptx.ptx_of(kernel.function, signature_of(np.zeros(1)))


def test_code_is_built_again_only_for_new_types_new_source_or_a_damaged_file(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    versions = iter([b"first", b"second", b"third", b"fourth"])

    def code_for(dtype):
        return cached(shift.function, signature_of(np.zeros(1, dtype)), "ptx", versions.__next__)

    assert [code_for(np.int64), code_for(np.int64)] == [b"first", b"first"]
    (path,) = tmp_path.rglob("*.ptx")
    path.write_bytes(path.read_bytes()[:-1])
    assert code_for(np.int64) == b"second"
    assert [code_for(np.int32), code_for(np.int64)] == [b"third", b"second"]
    monkeypatch.setattr("dominoes_env.jit.cuda.cache.fingerprint", lambda module: "edited")
    assert code_for(np.int64) == b"fourth"


class Status(enum.IntEnum):
    CUDA_SUCCESS = 0
    CUDA_ERROR_UNKNOWN = 999


class FakeDriver(threading.local):
    """Answers as `cuda.bindings.driver` does. Each thread has its own stack of contexts."""

    def __init__(self, calls):
        self.calls, self.contexts, self.failing = calls, [], None

    def __getattr__(self, name):
        def call(*arguments):
            self.calls.append(name)
            if name == self.failing:
                return Status.CUDA_ERROR_UNKNOWN, None
            return Status.CUDA_SUCCESS, *self.answer(name, *arguments)

        return call

    def answer(self, name, *arguments):
        match name, arguments:
            case "cuInit", (0,):
                return ()
            case "cuDeviceGet", (int(index),):
                return (f"device {index}",)
            case "cuDevicePrimaryCtxRetain", (str(device),):
                return (f"context of {device}",)
            case "cuCtxPushCurrent", (str(context),):
                self.contexts.append(context)
                return ()
            case "cuCtxPopCurrent", ():
                return (self.contexts.pop(),)
            case "cuModuleLoadData", (bytes(text),) if text.endswith(b"\0"):
                return ((self.contexts[-1], text.decode()),)
            case "cuModuleGetFunction", (module, bytes(entry)):
                assert f".visible .entry {entry.decode()}(" in module[1]
                return (module,)
            case "cuLaunchKernel", (module, blocks, 1, 1, threads, 1, 1, 0, stream, given, 0):
                context, text = module
                assert context == self.contexts[-1]
                size = int(text.partition("rows_param_0[")[2].partition("]")[0])
                block = ctypes.string_at(ctypes.c_void_p.from_address(given).value, size)
                self.launched = context, stream, blocks, threads, block
                return ()
        raise AssertionError(f"the driver has no call {name}{arguments}")


@pytest.fixture
def fake_driver(monkeypatch):
    fake = FakeDriver([])
    monkeypatch.setitem(sys.modules, "cuda", types.ModuleType("cuda"))
    monkeypatch.setitem(sys.modules, "cuda.bindings", types.SimpleNamespace(driver=fake))
    monkeypatch.setattr(driver, "_gpu", functools.cache(driver._Gpu))
    return fake


VALUES, OUT = np.arange(200)[::2], np.zeros(100, np.float32)
ARGUMENTS = Pair(described(VALUES), 0.5), True, described(OUT)


def test_a_launch_gives_the_driver_its_grid_stream_and_arguments(fake_driver):
    cuda.launch(scale, 100, ARGUMENTS, 1, 77)
    context, stream, blocks, threads, block = fake_driver.launched
    assert (context, stream, blocks, threads) == ("context of device 1", 77, 2, 64)
    words = 100, VALUES.ctypes.data, 100, 2, 0.5, 1, OUT.ctypes.data, 100, 1
    assert struct.unpack("qQqqdqQqq", block) == words
    run_grid(scale.function, pack(100, ARGUMENTS)[0], block, blocks, threads)
    assert OUT.tolist() == list(range(0, -100, -1))


def test_a_kernel_is_loaded_once_a_gpu_and_later_launches_can_be_captured(fake_driver):
    for device in (0, 1, 0, 1):
        cuda.launch(scale, 100, ARGUMENTS, device, 0)
        assert fake_driver.launched[0] == f"context of device {device}"
    assert fake_driver.calls.count("cuModuleLoadData") == 2
    fake_driver.calls.clear()
    cuda.launch(scale, 5, ARGUMENTS, 0, 3)
    cuda.launch(scale, 0, ARGUMENTS, 0, 3)  # the driver refuses an empty grid
    assert fake_driver.calls == ["cuCtxPushCurrent", "cuLaunchKernel", "cuCtxPopCurrent"]


@pytest.mark.parametrize("own", [[], ["context of device 0"]])
def test_any_thread_can_launch_and_keeps_its_own_context(fake_driver, own):
    def launch():
        fake_driver.contexts += own
        cuda.launch(scale, 100, ARGUMENTS, 1, 0)
        return fake_driver.launched[0], fake_driver.contexts

    cuda.launch(scale, 100, ARGUMENTS, 1, 0)
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(launch).result() == ("context of device 1", own)


@pytest.mark.parametrize(
    ("failing", "action"),
    [
        ("cuInit", "start"),
        ("cuDeviceGet", "start"),
        ("cuDevicePrimaryCtxRetain", "start"),
        ("cuCtxPushCurrent", "be selected"),
        ("cuModuleLoadData", "load the kernel scale"),
        ("cuModuleGetFunction", "load the kernel scale"),
        ("cuLaunchKernel", "launch the kernel scale"),
    ],
)
def test_a_drivers_error_is_named_and_the_next_launch_tries_again(fake_driver, failing, action):
    fake_driver.failing = failing
    with pytest.raises(DominoesError, match=f"cuda:0 could not {action}: CUDA_ERROR_UNKNOWN"):
        cuda.launch(scale, 100, ARGUMENTS, 0, 0)
    assert fake_driver.contexts == []
    fake_driver.failing = None
    cuda.launch(scale, 100, ARGUMENTS, 0, 0)
    assert fake_driver.launched


def test_a_missing_driver_is_named(fake_driver):
    def fail(flags):
        raise RuntimeError("Failed to dlopen libcuda.so.1")

    fake_driver.cuInit = fail
    with pytest.raises(DominoesError, match=r"cannot load NVIDIA's driver.*libcuda"):
        cuda.launch(scale, 100, ARGUMENTS, 0, 0)


def test_a_missing_package_is_named(fake_driver, monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    with pytest.raises(DominoesError, match="pip install cuda-bindings"):
        cuda.launch(scale, 100, ARGUMENTS, 0, 0)
