; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
	s_endpgm
	.globl z
z:
	.long 0xdc508000, 0x01000000, 0x7e040301, 0xbf810000
	.globl y
y:
	s_endpgm
