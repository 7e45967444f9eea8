// mcpu: gfx942
// flags: -I .
// The body and its macros are in other files, and the target picks between branches.
// Also correct with -mcpu=gfx1030.
.include "include_defs.inc"

.text
begin_kernel scale_rows
    s_load_dwordx4 s[4:7], s[0:1], 0
    s_load_dword s8, s[0:1], 16
    v_lshlrev_b32 v1, 2, v0

    s_waitcnt lgkmcnt(0)
    fetch 2, 0
    fetch 3, 1
    s_waitcnt vmcnt(1)
    scale 2
    s_waitcnt vmcnt(0)
    scale 3
    ROW = 0
    .include "include_body.inc"

    fetch 2, 2
    fetch 3, 3
    s_waitcnt vmcnt(0)
    scale 3
    scale 2
    ROW = 2
    .include "include_body.inc"             // the same lines a second time
    s_endpgm
end_kernel scale_rows
