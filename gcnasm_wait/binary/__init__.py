"""Machine code to a `Program`, through LLVM's own tools.

It arrives in two ways. `words` replaces the data words in source by their instructions, at the addresses
that `assemble` finds. `load` takes a compiled file: `containers` finds its code objects, `code_object` or
`objdump_listing` reads each into `sections`, `outline` finds the functions, and `to_program` writes them out.
Both decode through `disassemble`, read ELF through `elf`, and run LLVM through `tools`.
"""
