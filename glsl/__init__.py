"""The hand-written shader library, which `glkernel._compiler.codegen.library` links into kernels."""
