; mcpu: gfx1200
; Adjacent masks merge by the minimum of each field (an AND would give va_vdst(1)), across debug lines.
.file 1 "k.c"
k:
  v_mov_b32 v1, 0
  s_wait_alu depctr_sa_sdst(0) depctr_va_vdst(3) depctr_vm_vsrc(5)
.Ltmp0:
  .loc 1 7 3
  ; a comment
  v_mov_b32 v2, 0
  s_endpgm
