; y = a*x + y, two floats a lane on each trip. It is written without any waits.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"
	.set v_offset, 1
	.set v_x, 2
	.set v_y, 4

.macro fetch dst, base
	global_load_dword v[\dst], v[v_offset], \base
	global_load_dword v[\dst+1], v[v_offset], \base offset:4
.endm

	.text
	.globl saxpy
saxpy:
	s_load_dwordx4 s[4:7], s[0:1], 0        ; x and y
	s_load_dwordx2 s[8:9], s[0:1], 16       ; a and the number of trips
	v_lshlrev_b32 v[v_offset], 3, v0
.Ltrip:
	fetch v_x, s[4:5]
	fetch v_y, s[6:7]
	v_fmac_f32 v[v_y], s8, v[v_x]
	v_fmac_f32 v[v_y+1], s8, v[v_x+1]
	global_store_dwordx2 v[v_offset], v[v_y:v_y+1], s[6:7]
	v_add_u32 v[v_offset], 512, v[v_offset]
	s_sub_u32 s9, s9, 1
	s_cmp_lg_u32 s9, 0
	s_cbranch_scc1 .Ltrip
	s_endpgm
