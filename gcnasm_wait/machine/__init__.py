"""Machine code, sized and decoded by the installed LLVM tools."""
