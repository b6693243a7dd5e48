"""Integer hashes and checksums."""

import zlib

import numpy as np
from numba import prange

import glkernel as gk
from glkernel import thread

from .definition import COMPUTE, OTHER, Job, integers, jit, workload

u32 = np.uint32
POLYNOMIAL = 0xEDB88320 - 2**32
MESSAGE = 8
BLOCK = 256


@gk.kernel
def digest(values):
    n = values[thread.x]
    return ((n * 31 + 7) % 65521) ^ (n >> 3 & 255)


@jit
def digest_numba(out, values):
    for i in prange(len(values)):
        n = u32(values[i])
        out[i] = (u32(n * u32(31) + u32(7)) % u32(65521)) ^ (n >> u32(3) & u32(255))


@workload(OTHER, digest, digest_numba, (1 << 22, 4_190_209), test=1021)
def digest_job(n):
    return Job(f"{n:,}", (integers(500_000, n),), (n,), n, lambda v: ((v * 31 + 7) % 65521) ^ (v >> 3 & 255))


@gk.kernel
def murmur(keys):
    """MurmurHash3's finaliser."""
    h = keys[thread.x]
    h ^= (h >> 16) & 0xFFFF
    h *= 0x85EBCA6B - 2**32
    h ^= (h >> 13) & 0x7FFFF
    h *= 0xC2B2AE35 - 2**32
    return h ^ (h >> 16) & 0xFFFF


@jit
def murmur_numba(out, keys):
    for i in prange(len(keys)):
        h = u32(keys[i])
        h = u32((h ^ h >> u32(16)) * u32(0x85EBCA6B))
        h = u32((h ^ h >> u32(13)) * u32(0xC2B2AE35))
        out[i] = h ^ h >> u32(16)


@workload(OTHER, murmur, murmur_numba, (1 << 21, 2_097_143), gpu=(1 << 22, 4_190_209), test=1021)
def murmur_job(n):
    def with_numpy(keys):
        h = keys.view(u32)
        h = (h ^ h >> 16) * u32(0x85EBCA6B)
        h = (h ^ h >> 13) * u32(0xC2B2AE35)
        return (h ^ h >> 16).view(np.int32)

    return Job(f"{n:,}", (integers(2**31, n),), (n,), n, with_numpy)


@gk.kernel
def crc32(messages):
    crc = -1
    for byte in messages[thread.x]:
        crc ^= byte
        for _ in range(8):
            if crc & 1:
                crc = ((crc >> 1) & 0x7FFFFFFF) ^ POLYNOMIAL
            else:
                crc = (crc >> 1) & 0x7FFFFFFF
    return ~crc


@jit
def crc32_numba(out, messages):
    for block in prange((len(out) + BLOCK - 1) // BLOCK):
        rows, crcs = messages[block * BLOCK :], out[block * BLOCK : (block + 1) * BLOCK]
        crcs[:] = -1
        for column in range(messages.shape[1]):
            for i in range(len(crcs)):
                crcs[i] ^= rows[i, column]
            for i in range(len(crcs)):
                crc = u32(crcs[i])
                for _ in range(8):
                    crc = u32(crc >> u32(1) ^ (crc & u32(1)) * u32(0xEDB88320))
                crcs[i] = crc
        for i in range(len(crcs)):
            crcs[i] = ~crcs[i]


@workload(COMPUTE, crc32, crc32_numba, (1 << 17, 131_071), gpu=(1 << 19, 524_287), test=1021)
def crc32_job(n):
    def with_zlib(messages):
        return np.fromiter(map(zlib.crc32, messages), u32).view(np.int32)

    return Job(f"{n:,} × {MESSAGE} bytes", (integers(256, n, MESSAGE, dtype=np.uint8),), (n,), n, with_zlib)
