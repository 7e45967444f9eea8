; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
	buffer_load_dword v1, s[4:7], 0 offen lds ; asyncmark
	; wait_asyncmark(0)
	ds_read_b32 v3, v1
	s_endpgm
