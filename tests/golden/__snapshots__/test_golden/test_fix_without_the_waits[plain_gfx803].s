// mcpu: gfx803
// Lexical forms only: CRLF line ends, four comment styles, missing commas, upper case,
// register lists, a wait given as a number. No target directive, no descriptor.
/* out[i] = in[i] + in[i ^ 1] for one wave.
*/
.text
.globl pair_sum
.p2align 8
pair_sum:
	s_load_dwordx2 [s4,s5], [s0,s1], 0x0    ; in
	s_load_dwordx2 s[6:7], s[0:1] 0x8       ; out
# a hash starts a comment only at the start of a statement
	V_LSHLREV_B32 v1, 2, v0
	v_xor_b32 v2 4 v1
	s_mov_b32 m0, -1
	s_waitcnt lgkmcnt(0)
	v_mov_b32 v5, s5
	v_add_u32 v4, vcc, s4, v1
	v_addc_u32 v5, vcc, 0, v5, vcc
	flat_load_dword v8, v[4:5]              // FLAT counts on both counters
	v_mov_b32 v7, s7
	v_add_u32 v6, vcc, s6, v1
	v_addc_u32 v7, vcc, 0, v7, vcc
	s_waitcnt vmcnt(0)
	ds_bpermute_b32 v9, /* lane address */ v2, v8
;	s_waitcnt lgkmcnt(0)
sum:
	s_waitcnt lgkmcnt(0)
	v_add_f32 v8, v8, v[9:9]
	flat_store_dword [v6,v7], v8
	s_endpgm
