"""The hand-written shader library, which `glkernel.codegen.library` links into kernels."""
