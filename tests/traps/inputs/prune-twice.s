; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
	v_cmp_lt_f32_e64 s[6:7], v3, v2
	s_waitcnt 0
	v_rcp_f32 v3, v1
	v_add_f32 v3, s7, v3
	s_endpgm
