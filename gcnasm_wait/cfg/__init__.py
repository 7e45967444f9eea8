"""The parts of `cfg_from_asm`: one list of all code, where its jumps lead, and the order of blocks."""
