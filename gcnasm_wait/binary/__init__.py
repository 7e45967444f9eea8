"""Machine code, through the tools of LLVM: data words, code objects and their containers."""
