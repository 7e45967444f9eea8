"""Decoded code: instructions with their typed operands, functions with their blocks, and kernels."""
