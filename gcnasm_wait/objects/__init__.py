"""Judging compiled code: `check` on a code object, and `fix --verify` on what LLVM makes of its output."""
