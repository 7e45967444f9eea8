; mcpu: gfx1030
	.type ps,@function
ps:
	s_cbranch_scc1 .Lkill
	buffer_load_dword v0, v2, s[8:11], 0 offen
	s_waitcnt vmcnt(0)
	s_branch .Lout
.Lkill:
	s_endpgm
.Lout:
.Lfunc_end0:
	.size ps, .Lfunc_end0-ps
