; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
	s_mov_b32 s9, 0
	; gcnasm-wait: keep
	s_waitcnt vmcnt(0)
	s_mov_b32 s9, 0
	s_waitcnt vmcnt(0) ; gcnasm-wait: KEEP
	s_mov_b32 s9, 0
	s_endpgm
