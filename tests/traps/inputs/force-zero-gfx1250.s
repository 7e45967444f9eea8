; mcpu: gfx1250
	.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"
k:
	v_rcp_f32 v1, v4
	v_add_f32 v4, s4, v5
	s_endpgm
