; mcpu: gfx1200
; s_barrier_signal_isfirst writes SCC late, on kmcnt, and a branch reads it before the barrier wait.
.text
k:
  s_cmp_eq_u32 0, 0
  s_barrier_signal_isfirst -1
  v_lshlrev_b32 v1, 2, v0
  s_wait_kmcnt 0x0
  s_cbranch_scc0 .Lnot_first ; want: kmcnt(0)
  global_store_b32 v1, v0, s[0:1]
.Lnot_first:
  s_barrier_wait -1
  s_endpgm
