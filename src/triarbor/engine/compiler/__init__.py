"""The Numba integration: the kernel and inlining decorators, the compiler pipeline and the on-disk cache."""
