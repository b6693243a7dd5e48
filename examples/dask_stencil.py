"""Stream an on-disk array that is too large for one texture through a stencil, with Dask.

    python examples/dask_stencil.py                       # generated data, 6001 x 5003
    python examples/dask_stencil.py --input heights.npy --output smooth.npy

Each worker process opens its own device, and holds only a few blocks at a time.
"""

import argparse
import functools
import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster

import glkernel as gk
from glkernel import thread


@gk.kernel
def box_blur(a):
    height, width = a.shape
    total = 0.0
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            total += a[min(max(thread.y + dy, 0), height - 1), min(max(thread.x + dx, 0), width - 1)]
    return total / 9


def blur_block(block, max_texture_size):
    with worker_device(max_texture_size):
        return box_blur(block, shape=block.shape)


@functools.cache
def worker_device(max_texture_size):
    """Only the lowered limit needs this. Without it, each worker opens a default device by itself."""
    return gk.Device(max_texture_size=max_texture_size)


def window(block_info):
    return tuple(slice(*ends) for ends in block_info["array-location"])


def read_block(path, block_info=None):
    return np.array(np.load(path, mmap_mode="r")[window(block_info[None])])


def write_block(block, path, block_info=None):
    np.load(path, mmap_mode="r+")[window(block_info[0])] = block
    return np.zeros((1, 1), bool)


def generate(path):
    data = np.lib.format.open_memmap(path, "w+", np.float32, (6001, 5003))
    rng = np.random.default_rng(0)
    for row in data:
        row[:] = rng.random(len(row))
    return path


def check_with_numpy(source, result):
    height, width = source.shape
    for top in range(0, height, 512):
        rows = np.arange(top - 1, min(top + 512, height) + 1).clip(0, height - 1)
        padded = np.pad(source[rows].astype(float), ((0, 0), (1, 1)), "edge")
        expected = sum(padded[y : len(rows) - 2 + y, x : width + x] for y in range(3) for x in range(3)) / 9
        atol = 1e-6 * np.nan_to_num(np.abs(padded), posinf=0).max()
        np.testing.assert_allclose(result[top : top + 512], expected, rtol=1e-5, atol=atol)


def blur_file(source_path, result_path, chunk, max_texture_size):
    source = np.load(source_path, mmap_mode="r")
    if source.ndim != 2:
        raise SystemExit(f"{source_path} has shape {source.shape}, but a 2-D array is needed")
    if source.size > 4 * max_texture_size**2:
        print(f"{source.shape} is too large for one texture of {max_texture_size} x {max_texture_size}")
    np.lib.format.open_memmap(result_path, "w+", np.float32, source.shape)

    chunks = da.core.normalize_chunks(chunk, source.shape)
    blocks = da.map_blocks(read_block, source_path, chunks=chunks, meta=np.empty((0, 0), source.dtype))
    blurred = blocks.map_overlap(
        blur_block,
        depth=1,
        boundary="none",
        meta=np.empty((0, 0), np.float32),
        max_texture_size=max_texture_size,
    )
    written = blurred.map_blocks(write_block, result_path, chunks=(1, 1), meta=np.empty((0, 0), bool))

    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster):
        began = time.perf_counter()
        written.compute()
        print(f"{blocks.npartitions} blocks in {time.perf_counter() - began:.1f} s")
    check_with_numpy(source, np.load(result_path, mmap_mode="r"))
    print("the result agrees with numpy")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--input", type=Path, help="a 2-D .npy file")
    parser.add_argument("--output", type=Path, help="the .npy file to write")
    parser.add_argument("--chunk", type=int, default=1500, help="the side of a block")
    parser.add_argument("--max-texture-size", type=int, default=2048)
    options = parser.parse_args()
    if options.input and options.output and options.input.resolve() == options.output.resolve():
        parser.error("--output would overwrite --input")
    with tempfile.TemporaryDirectory() as folder:
        source = options.input or generate(Path(folder, "noise.npy"))
        result = options.output or Path(folder, "blurred.npy")
        blur_file(source.resolve(), result.resolve(), options.chunk, options.max_texture_size)


if __name__ == "__main__":
    main()
