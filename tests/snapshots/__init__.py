"""The GLSL of varied kernels, kept in the tree so that a diff shows what a change to the compiler does."""
