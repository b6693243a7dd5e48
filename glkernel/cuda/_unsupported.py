"""The parts of numba that need PTX or NVIDIA's libraries. Asking for one says so."""

from __future__ import annotations

import re

#: A pattern for the names, and what they need.
_NEEDS = {
    r"compile(_ptx|_all)?(_for_current_device)?|inspect_(asm|ptx|llvm|sass|sass_cfg|lto_ptx)": "PTX",
    r"get_(regs|local_mem)_per_thread|get_(shared_mem|max_threads)_per_block|get_const_mem_size": "PTX",
    r"declare_device|(CU|PTX)Source|Cubin|Fatbin|Archive|LTOIR|Linker": "NVIDIA's linker",
    r"nvvm|nvrtc|runtime|cuda_version|profil(e_start|e_stop|ing)|external_stream": "NVIDIA's libraries",
    r"from_cuda_array_interface|open_ipc_array|(get|set)_memory_manager": "addresses in CUDA's memory",
}


def missing(owner: str, name: str) -> AttributeError:
    for pattern, need in _NEEDS.items():
        if re.fullmatch(pattern, name):
            return AttributeError(
                f"{owner} has no {name!r}: that needs {need}, and glkernel runs on GL alone"
            )
    return AttributeError(f"{owner} has no attribute {name!r}")
