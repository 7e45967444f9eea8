"""One full record for each family of processors. No field has a default, and no record refers to another.

The last three fields answer every member of an enum in `features`: `+dpp` is yes, `-dpp` is no, and
`+xnack:gfx801,gfx810` is yes for those processors alone. A missing answer is an error.

Sources: LLVM's AMDGPUUsage for processors, ELF numbers and LDS; llvm-mc 22 and AMD's Waitcheck for
counters; llvm-mc 22 for wait layouts and hardware registers; GCNSubtarget.h for the width of `s_nop`.
For gfx11.7, gfx13 and gfx12-5-generic: GCNFeatures.td and GCNSubtarget.h of LLVM 24, and what that
compiles and assembles. It gives gfx13's asynccnt no width, so gfx12.5's is assumed.
"""

from typing import Final, Literal, NamedTuple


class Family(NamedTuple):
    name: str
    #: Each processor's EF_AMDGPU_MACH number.
    processors: dict[str, int]
    #: Each counter's largest value, which as a count means "do not wait".
    counters: dict[str, int]
    #: Each counter's bits in the operand of `s_waitcnt`. Empty where each has its own wait instruction.
    waitcnt: dict[str, int]
    #: The mnemonic that waits for the ALUs.
    alu_wait: str | None
    #: The largest operand of `s_nop`. The hardware ignores higher bits.
    longest_nop: int
    #: The modifier with which a vector atomic returns a value.
    atomic_return: Literal["glc", "sc0", "th"]
    #: The hardware registers whose numbers are not those in `immediates`.
    moved_hwregs: dict[str, int]
    #: The most LDS that a workgroup can have. Beyond its own, writes are dropped and reads give zero.
    lds_bytes: int
    features: str
    #: A family has the hazards of one line of hardware, and None for those of the other.
    gcn_hazards: str | None
    rdna_hazards: str | None


# fmt: off
FAMILIES: Final = (
Family(
    name="gfx6", processors={"gfx600": 0x20, "gfx601": 0x21, "gfx602": 0x3A},
    counters={"vmcnt": 15, "expcnt": 7, "lgkmcnt": 15},
    waitcnt={"vmcnt": 0xF, "expcnt": 0x70, "lgkmcnt": 0xF00}, alu_wait=None, longest_nop=7,
    atomic_return="glc", moved_hwregs={}, rdna_hazards=None,
    lds_bytes=32 * 1024,
    features="""+wave64 +ordered_loads +store_holds_data +smem_spoils_vccz +gs_done +barrier_drains
        +ds_reads_m0 +trap_reads_queue +add_carries +ordered_gds -wave32 -xnack -global -ordered_flat
        -point_samples -add_u32_names -add_co_names -cmpx_exec_only -interp_waits -unpacked_d16 -true16
        -vgpr_banks -unified_vgprs -packed_ids -ttmp_ids -wgp_mode -many_user_sgprs -clauses -hold_count
        -pc_prefetch -opening_settings -long_smem -long_vmem -vop3_literal -literal64 -short_duals -image_dim
        -unused_bits -disassembler -smem_replay -keeps_high_half""",
    gcn_hazards="""+stale_vccz +sgpr_controls +sgpr_smem +aco_only +interp +getreg +fast_setreg -sgpr_vmem
        -dpp -slow_setreg -m0_message -m0_index -m0_lds_direct -wide_store -slow_store -forwarding
        -permlane -vmem_replay -cdna1 -cdna2 -cdna3 -cdna4 -mfma_in_valu -sgemm -last_vgpr_shift
        -packed_op_sel""",
),
Family(
    name="gfx7", processors={"gfx700": 0x22, "gfx701": 0x23, "gfx702": 0x24, "gfx703": 0x25, "gfx704": 0x26,
        "gfx705": 0x3B},
    counters={"vmcnt": 15, "expcnt": 7, "lgkmcnt": 15},
    waitcnt={"vmcnt": 0xF, "expcnt": 0x70, "lgkmcnt": 0xF00}, alu_wait=None, longest_nop=7,
    atomic_return="glc", moved_hwregs={}, rdna_hazards=None,
    lds_bytes=64 * 1024,
    features="""+wave64 +ordered_loads +smem_spoils_vccz +gs_done +barrier_drains +ds_reads_m0
        +trap_reads_queue +add_carries +ordered_gds -wave32 -xnack -global -ordered_flat -point_samples
        -store_holds_data -add_u32_names -add_co_names -cmpx_exec_only -interp_waits -unpacked_d16 -true16
        -vgpr_banks -unified_vgprs -packed_ids -ttmp_ids -wgp_mode -many_user_sgprs -clauses -hold_count
        -pc_prefetch -opening_settings -long_smem -long_vmem -vop3_literal -literal64 -short_duals -image_dim
        -unused_bits -disassembler -smem_replay -keeps_high_half""",
    gcn_hazards="""+stale_vccz +sgpr_controls +aco_only +getreg +fast_setreg +wide_store -sgpr_smem
        -sgpr_vmem -interp -dpp -slow_setreg -m0_message -m0_index -m0_lds_direct -slow_store -forwarding
        -permlane -vmem_replay -cdna1 -cdna2 -cdna3 -cdna4 -mfma_in_valu -sgemm -last_vgpr_shift
        -packed_op_sel""",
),
Family(
    name="gfx8", processors={"gfx801": 0x28, "gfx802": 0x29, "gfx803": 0x2A, "gfx805": 0x3C,
        "gfx810": 0x2B},
    counters={"vmcnt": 15, "expcnt": 7, "lgkmcnt": 15},
    waitcnt={"vmcnt": 0xF, "expcnt": 0x70, "lgkmcnt": 0xF00}, alu_wait=None, longest_nop=15,
    atomic_return="glc", moved_hwregs={}, rdna_hazards=None,
    lds_bytes=64 * 1024,
    features="""+wave64 +xnack:gfx801,gfx810 +ordered_loads +gs_done +barrier_drains +ds_reads_m0
        +trap_reads_queue +add_carries +add_u32_names +unpacked_d16:gfx801,gfx802,gfx803,gfx805 +long_smem
        +disassembler +smem_replay +ordered_gds -wave32 -global -ordered_flat -point_samples
        -store_holds_data -smem_spoils_vccz -add_co_names -cmpx_exec_only -interp_waits -true16 -vgpr_banks
        -unified_vgprs -packed_ids -ttmp_ids -wgp_mode -many_user_sgprs -clauses -hold_count -pc_prefetch
        -opening_settings -long_vmem -vop3_literal -literal64 -short_duals -image_dim -unused_bits
        -keeps_high_half""",
    gcn_hazards="""+stale_vccz +sgpr_controls +sgpr_vmem +dpp +getreg +slow_setreg +m0_message +wide_store
        +vmem_replay -sgpr_smem -aco_only -interp -fast_setreg -m0_index -m0_lds_direct -slow_store
        -forwarding -permlane -cdna1 -cdna2 -cdna3 -cdna4 -mfma_in_valu -sgemm -last_vgpr_shift
        -packed_op_sel""",
),
Family(
    name="gfx9", processors={"gfx900": 0x2C, "gfx902": 0x2D, "gfx904": 0x2E, "gfx906": 0x2F, "gfx909": 0x31,
        "gfx90c": 0x32, "gfx9-generic": 0x51},
    counters={"vmcnt": 63, "expcnt": 7, "lgkmcnt": 15},
    waitcnt={"vmcnt": 0xC00F, "expcnt": 0x70, "lgkmcnt": 0xF00}, alu_wait=None, longest_nop=15,
    atomic_return="glc", moved_hwregs={}, rdna_hazards=None,
    lds_bytes=64 * 1024,
    features="""+wave64 +xnack +global +ordered_loads +gs_done +barrier_drains +add_co_names +long_smem
        +disassembler +smem_replay +ordered_gds -wave32 -ordered_flat -point_samples -store_holds_data
        -smem_spoils_vccz -ds_reads_m0 -trap_reads_queue -add_carries -add_u32_names -cmpx_exec_only
        -interp_waits -unpacked_d16 -true16 -vgpr_banks -unified_vgprs -packed_ids -ttmp_ids -wgp_mode
        -many_user_sgprs -clauses -hold_count -pc_prefetch -opening_settings -long_vmem -vop3_literal
        -literal64 -short_duals -image_dim -unused_bits -keeps_high_half""",
    gcn_hazards="""+stale_vccz +sgpr_controls +sgpr_vmem +dpp +getreg +slow_setreg +m0_message +m0_index
        +m0_lds_direct +wide_store +vmem_replay -sgpr_smem -aco_only -interp -fast_setreg -slow_store
        -forwarding -permlane -cdna1 -cdna2 -cdna3 -cdna4 -mfma_in_valu -sgemm -last_vgpr_shift
        -packed_op_sel""",
),
Family(
    name="gfx908", processors={"gfx908": 0x30},
    counters={"vmcnt": 63, "expcnt": 7, "lgkmcnt": 15},
    waitcnt={"vmcnt": 0xC00F, "expcnt": 0x70, "lgkmcnt": 0xF00}, alu_wait=None, longest_nop=15,
    atomic_return="glc", moved_hwregs={}, rdna_hazards=None,
    lds_bytes=64 * 1024,
    features="""+wave64 +xnack +global +ordered_loads +gs_done +barrier_drains +add_co_names +long_smem
        +disassembler +smem_replay +ordered_gds -wave32 -ordered_flat -point_samples -store_holds_data
        -smem_spoils_vccz -ds_reads_m0 -trap_reads_queue -add_carries -add_u32_names -cmpx_exec_only
        -interp_waits -unpacked_d16 -true16 -vgpr_banks -unified_vgprs -packed_ids -ttmp_ids -wgp_mode
        -many_user_sgprs -clauses -hold_count -pc_prefetch -opening_settings -long_vmem -vop3_literal
        -literal64 -short_duals -image_dim -unused_bits -keeps_high_half""",
    gcn_hazards="""+stale_vccz +sgpr_controls +sgpr_vmem +dpp +getreg +slow_setreg +m0_message +m0_index
        +m0_lds_direct +wide_store +vmem_replay +cdna1 -sgpr_smem -aco_only -interp -fast_setreg
        -slow_store -forwarding -permlane -cdna2 -cdna3 -cdna4 -mfma_in_valu -sgemm -last_vgpr_shift
        -packed_op_sel""",
),
Family(
    name="gfx90a", processors={"gfx90a": 0x3F},
    counters={"vmcnt": 63, "expcnt": 7, "lgkmcnt": 15},
    waitcnt={"vmcnt": 0xC00F, "expcnt": 0x70, "lgkmcnt": 0xF00}, alu_wait=None, longest_nop=15,
    atomic_return="glc", moved_hwregs={}, rdna_hazards=None,
    lds_bytes=64 * 1024,
    features="""+wave64 +xnack +global +ordered_loads +gs_done +add_co_names +unified_vgprs +packed_ids
        +long_smem +disassembler +smem_replay +ordered_gds -wave32 -ordered_flat -point_samples
        -store_holds_data -smem_spoils_vccz -barrier_drains -ds_reads_m0 -trap_reads_queue -add_carries
        -add_u32_names -cmpx_exec_only -interp_waits -unpacked_d16 -true16 -vgpr_banks -ttmp_ids -wgp_mode
        -many_user_sgprs -clauses -hold_count -pc_prefetch -opening_settings -long_vmem -vop3_literal
        -literal64 -short_duals -image_dim -unused_bits -keeps_high_half""",
    gcn_hazards="""+stale_vccz +sgpr_controls +sgpr_vmem +dpp +getreg +slow_setreg +m0_message +m0_index
        +wide_store +vmem_replay +cdna2 +mfma_in_valu +last_vgpr_shift -sgpr_smem -aco_only -interp
        -fast_setreg -m0_lds_direct -slow_store -forwarding -permlane -cdna1 -cdna3 -cdna4 -sgemm
        -packed_op_sel""",
),
Family(
    name="gfx942", processors={"gfx942": 0x4C, "gfx9-4-generic": 0x5F},
    counters={"vmcnt": 63, "expcnt": 7, "lgkmcnt": 15},
    waitcnt={"vmcnt": 0xC00F, "expcnt": 0x70, "lgkmcnt": 0xF00}, alu_wait=None, longest_nop=15,
    atomic_return="sc0", moved_hwregs={}, rdna_hazards=None,
    lds_bytes=64 * 1024,
    features="""+wave64 +xnack +global +ordered_loads +gs_done +add_co_names +unified_vgprs +packed_ids
        +long_smem +disassembler +smem_replay +ordered_gds -wave32 -ordered_flat -point_samples
        -store_holds_data -smem_spoils_vccz -barrier_drains -ds_reads_m0 -trap_reads_queue -add_carries
        -add_u32_names -cmpx_exec_only -interp_waits -unpacked_d16 -true16 -vgpr_banks -ttmp_ids -wgp_mode
        -many_user_sgprs -clauses -hold_count -pc_prefetch -opening_settings -long_vmem -vop3_literal
        -literal64 -short_duals -image_dim -unused_bits -keeps_high_half""",
    gcn_hazards="""+stale_vccz +sgpr_controls +sgpr_vmem +dpp +getreg +slow_setreg +m0_message +m0_index
        +slow_store +forwarding +vmem_replay +cdna3 +mfma_in_valu +sgemm +last_vgpr_shift -sgpr_smem
        -aco_only -interp -fast_setreg -m0_lds_direct -wide_store -permlane -cdna1 -cdna2 -cdna4
        -packed_op_sel""",
),
Family(
    name="gfx950", processors={"gfx950": 0x4F},
    counters={"vmcnt": 63, "expcnt": 7, "lgkmcnt": 15},
    waitcnt={"vmcnt": 0xC00F, "expcnt": 0x70, "lgkmcnt": 0xF00}, alu_wait=None, longest_nop=15,
    atomic_return="sc0", moved_hwregs={}, rdna_hazards=None,
    lds_bytes=160 * 1024,
    features="""+wave64 +xnack +global +ordered_loads +gs_done +add_co_names +unified_vgprs +packed_ids
        +long_smem +disassembler +smem_replay +ordered_gds -wave32 -ordered_flat -point_samples
        -store_holds_data -smem_spoils_vccz -barrier_drains -ds_reads_m0 -trap_reads_queue -add_carries
        -add_u32_names -cmpx_exec_only -interp_waits -unpacked_d16 -true16 -vgpr_banks -ttmp_ids -wgp_mode
        -many_user_sgprs -clauses -hold_count -pc_prefetch -opening_settings -long_vmem -vop3_literal
        -literal64 -short_duals -image_dim -unused_bits -keeps_high_half""",
    gcn_hazards="""+stale_vccz +sgpr_controls +sgpr_vmem +dpp +getreg +slow_setreg +m0_message +m0_index
        +slow_store +forwarding +permlane +vmem_replay +cdna4 +mfma_in_valu +sgemm +last_vgpr_shift
        +packed_op_sel -sgpr_smem -aco_only -interp -fast_setreg -m0_lds_direct -wide_store -cdna1 -cdna2
        -cdna3""",
),
Family(
    name="gfx10.1", processors={"gfx1010": 0x33, "gfx1011": 0x34, "gfx1012": 0x35, "gfx1013": 0x42,
        "gfx10-1-generic": 0x52},
    counters={"vmcnt": 63, "vscnt": 63, "expcnt": 7, "lgkmcnt": 63},
    waitcnt={"vmcnt": 0xC00F, "expcnt": 0x70, "lgkmcnt": 0x3F00}, alu_wait="s_waitcnt_depctr",
        longest_nop=15,
    atomic_return="glc", moved_hwregs={"HW_ID": 23}, gcn_hazards=None,
    lds_bytes=64 * 1024,
    features="""+wave32 +wave64 +xnack +global +ordered_flat +ordered_loads +gs_done +cmpx_exec_only
        +wgp_mode +clauses +long_smem +vop3_literal +image_dim +disassembler +smem_replay +ordered_gds
        +keeps_high_half -point_samples -store_holds_data -smem_spoils_vccz -barrier_drains -ds_reads_m0
        -trap_reads_queue -add_carries -add_u32_names -add_co_names -interp_waits -unpacked_d16 -true16
        -vgpr_banks -unified_vgprs -packed_ids -ttmp_ids -many_user_sgprs -hold_count -pc_prefetch
        -opening_settings -long_vmem -literal64 -short_duals -unused_bits""",
    rdna_hazards="""+vmem_sgpr_war +smem_sgpr_war +exec_war +lds_branch_vmem +scalar_store +long_image
        +branch_offset +denorm_mode +cmpx_permlane -direct_vdst -direct_vsrc -trans_use -dual_parity
        -exec_forwarding -lane_mask -sgpr_read -export_priority -dealloc_nop -expert_mode -wmma_factor
        -wmma_overlap -strict_wmma -slow_wmma -ordered_wmma -trans_overlap -scratch_base -tensor_limit
        -mode_banks -mode_nops -getreg_idle -async_arrive -perm_pk16 -first_prefetch -last_vgpr_dual""",
),
Family(
    name="gfx10.3", processors={"gfx1030": 0x36, "gfx1031": 0x37, "gfx1032": 0x38, "gfx1033": 0x39,
        "gfx1034": 0x3E, "gfx1035": 0x3D, "gfx1036": 0x45, "gfx10-3-generic": 0x53},
    counters={"vmcnt": 63, "vscnt": 63, "expcnt": 7, "lgkmcnt": 63},
    waitcnt={"vmcnt": 0xC00F, "expcnt": 0x70, "lgkmcnt": 0x3F00}, alu_wait="s_waitcnt_depctr",
        longest_nop=15,
    atomic_return="glc", moved_hwregs={"HW_ID": 23}, gcn_hazards=None,
    lds_bytes=64 * 1024,
    features="""+wave32 +wave64 +global +ordered_flat +ordered_loads +gs_done +cmpx_exec_only +wgp_mode
        +clauses +hold_count +long_smem +vop3_literal +image_dim +disassembler +ordered_gds +keeps_high_half
        -xnack -point_samples -store_holds_data -smem_spoils_vccz -barrier_drains -ds_reads_m0
        -trap_reads_queue -add_carries -add_u32_names -add_co_names -interp_waits -unpacked_d16 -true16
        -vgpr_banks -unified_vgprs -packed_ids -ttmp_ids -many_user_sgprs -pc_prefetch -opening_settings
        -long_vmem -literal64 -short_duals -unused_bits -smem_replay""",
    rdna_hazards="""+denorm_mode -vmem_sgpr_war -smem_sgpr_war -exec_war -lds_branch_vmem -scalar_store
        -long_image -branch_offset -cmpx_permlane -direct_vdst -direct_vsrc -trans_use -dual_parity
        -exec_forwarding -lane_mask -sgpr_read -export_priority -dealloc_nop -expert_mode -wmma_factor
        -wmma_overlap -strict_wmma -slow_wmma -ordered_wmma -trans_overlap -scratch_base -tensor_limit
        -mode_banks -mode_nops -getreg_idle -async_arrive -perm_pk16 -first_prefetch -last_vgpr_dual""",
),
Family(
    name="gfx11", processors={"gfx1100": 0x41, "gfx1101": 0x46, "gfx1102": 0x47, "gfx1103": 0x44,
        "gfx11-generic": 0x54},
    counters={"vmcnt": 63, "vscnt": 63, "expcnt": 7, "lgkmcnt": 63},
    waitcnt={"vmcnt": 0xFC00, "expcnt": 0x7, "lgkmcnt": 0x3F0}, alu_wait="s_waitcnt_depctr", longest_nop=15,
    atomic_return="glc", gcn_hazards=None,
    moved_hwregs={"HW_ID": 23, "PERF_SNAPSHOT_PC_LO": 18, "PERF_SNAPSHOT_PC_HI": 19,
        "PERF_SNAPSHOT_DATA": 27},
    lds_bytes=64 * 1024,
    features="""+wave32 +wave64 +global +ordered_flat +ordered_loads +cmpx_exec_only +interp_waits +true16
        +packed_ids +wgp_mode +clauses +hold_count +opening_settings:gfx11-generic +long_smem +vop3_literal
        +short_duals +image_dim +disassembler +ordered_gds +keeps_high_half -xnack -point_samples
        -store_holds_data -smem_spoils_vccz -gs_done -barrier_drains -ds_reads_m0 -trap_reads_queue
        -add_carries -add_u32_names -add_co_names -unpacked_d16 -vgpr_banks -unified_vgprs -ttmp_ids
        -many_user_sgprs -pc_prefetch -long_vmem -literal64 -unused_bits -smem_replay""",
    rdna_hazards="""+cmpx_permlane +direct_vdst +trans_use +dual_parity +exec_forwarding +lane_mask
        +export_priority:gfx11-generic +dealloc_nop +wmma_factor -vmem_sgpr_war -smem_sgpr_war -exec_war
        -lds_branch_vmem -scalar_store -long_image -branch_offset -denorm_mode -direct_vsrc -sgpr_read
        -expert_mode -wmma_overlap -strict_wmma -slow_wmma -ordered_wmma -trans_overlap -scratch_base
        -tensor_limit -mode_banks -mode_nops -getreg_idle -async_arrive -perm_pk16 -first_prefetch
        -last_vgpr_dual""",
),
Family(
    name="gfx11.5", processors={"gfx1150": 0x43, "gfx1151": 0x4A, "gfx1152": 0x55, "gfx1153": 0x58},
    counters={"vmcnt": 63, "vscnt": 63, "expcnt": 7, "lgkmcnt": 63},
    waitcnt={"vmcnt": 0xFC00, "expcnt": 0x7, "lgkmcnt": 0x3F0}, alu_wait="s_waitcnt_depctr", longest_nop=15,
    atomic_return="glc", gcn_hazards=None,
    moved_hwregs={"HW_ID": 23, "PERF_SNAPSHOT_PC_LO": 18, "PERF_SNAPSHOT_PC_HI": 19,
        "PERF_SNAPSHOT_DATA": 27},
    lds_bytes=64 * 1024,
    features="""+wave32 +wave64 +global +ordered_flat +ordered_loads +point_samples:gfx1150,gfx1151,gfx1152
        +cmpx_exec_only +interp_waits +true16 +packed_ids +wgp_mode +clauses +hold_count +opening_settings
        +long_smem +vop3_literal +short_duals +image_dim +disassembler +ordered_gds +keeps_high_half -xnack
        -store_holds_data -smem_spoils_vccz -gs_done -barrier_drains -ds_reads_m0 -trap_reads_queue
        -add_carries -add_u32_names -add_co_names -unpacked_d16 -vgpr_banks -unified_vgprs -ttmp_ids
        -many_user_sgprs -pc_prefetch -long_vmem -literal64 -unused_bits -smem_replay""",
    rdna_hazards="""+cmpx_permlane +direct_vdst +dual_parity +exec_forwarding +lane_mask +export_priority
        +dealloc_nop +wmma_factor -vmem_sgpr_war -smem_sgpr_war -exec_war -lds_branch_vmem -scalar_store
        -long_image -branch_offset -denorm_mode -direct_vsrc -trans_use -sgpr_read -expert_mode
        -wmma_overlap -strict_wmma -slow_wmma -ordered_wmma -trans_overlap -scratch_base -tensor_limit
        -mode_banks -mode_nops -getreg_idle -async_arrive -perm_pk16 -first_prefetch -last_vgpr_dual""",
),
Family(
    name="gfx11.7", processors={"gfx1170": 0x5D, "gfx1171": 0x5E, "gfx1172": 0x5C, "gfx11-7-generic": 0x62},
    counters={"vmcnt": 63, "vscnt": 63, "expcnt": 7, "lgkmcnt": 63},
    waitcnt={"vmcnt": 0xFC00, "expcnt": 0x7, "lgkmcnt": 0x3F0}, alu_wait="s_waitcnt_depctr", longest_nop=15,
    atomic_return="glc", gcn_hazards=None,
    moved_hwregs={"HW_ID": 23, "PERF_SNAPSHOT_PC_LO": 18, "PERF_SNAPSHOT_PC_HI": 19,
        "PERF_SNAPSHOT_DATA": 27},
    lds_bytes=64 * 1024,
    features="""+wave32 +wave64 +global +ordered_flat +ordered_loads +cmpx_exec_only +interp_waits +true16
        +packed_ids +wgp_mode +clauses +hold_count +long_smem +vop3_literal +short_duals +image_dim
        +disassembler +ordered_gds +keeps_high_half -point_samples -opening_settings -xnack
        -store_holds_data -smem_spoils_vccz -gs_done -barrier_drains -ds_reads_m0 -trap_reads_queue
        -add_carries -add_u32_names -add_co_names -unpacked_d16 -vgpr_banks -unified_vgprs -ttmp_ids
        -many_user_sgprs -pc_prefetch -long_vmem -literal64 -unused_bits -smem_replay""",
    rdna_hazards="""+cmpx_permlane +direct_vdst +exec_forwarding +lane_mask +dealloc_nop +wmma_factor
        -dual_parity -export_priority -vmem_sgpr_war -smem_sgpr_war -exec_war -lds_branch_vmem -scalar_store
        -long_image -branch_offset -denorm_mode -direct_vsrc -trans_use -sgpr_read -expert_mode
        -wmma_overlap -strict_wmma -slow_wmma -ordered_wmma -trans_overlap -scratch_base -tensor_limit
        -mode_banks -mode_nops -getreg_idle -async_arrive -perm_pk16 -first_prefetch -last_vgpr_dual""",
),
Family(
    name="gfx12", processors={"gfx1200": 0x48, "gfx1201": 0x4E, "gfx12-generic": 0x59},
    counters={"loadcnt": 63, "storecnt": 63, "expcnt": 7, "dscnt": 63, "samplecnt": 63, "bvhcnt": 7,
        "kmcnt": 31},
    waitcnt={}, alu_wait="s_wait_alu", longest_nop=127,
    atomic_return="th", moved_hwregs={"HW_ID": 23}, gcn_hazards=None,
    lds_bytes=64 * 1024,
    features="""+wave32 +wave64 +global +ordered_flat +cmpx_exec_only +interp_waits +true16 +packed_ids
        +ttmp_ids +wgp_mode +clauses +hold_count +pc_prefetch +opening_settings +long_smem +long_vmem
        +vop3_literal +short_duals +image_dim +disassembler +keeps_high_half -xnack -ordered_loads
        -point_samples -store_holds_data -smem_spoils_vccz -gs_done -barrier_drains -ds_reads_m0
        -trap_reads_queue -add_carries -add_u32_names -add_co_names -unpacked_d16 -vgpr_banks -unified_vgprs
        -many_user_sgprs -literal64 -unused_bits -smem_replay -ordered_gds""",
    rdna_hazards="""+cmpx_permlane +direct_vsrc +sgpr_read +dealloc_nop +expert_mode +wmma_factor
        -vmem_sgpr_war -smem_sgpr_war -exec_war -lds_branch_vmem -scalar_store -long_image -branch_offset
        -denorm_mode -direct_vdst -trans_use -dual_parity -exec_forwarding -lane_mask -export_priority
        -wmma_overlap -strict_wmma -slow_wmma -ordered_wmma -trans_overlap -scratch_base -tensor_limit
        -mode_banks -mode_nops -getreg_idle -async_arrive -perm_pk16 -first_prefetch -last_vgpr_dual""",
),
Family(
    name="gfx12.5", processors={"gfx1250": 0x49, "gfx1250-strict": 0xEB, "gfx1251": 0x5A,
        "gfx12-5-generic": 0x5B},
    counters={"loadcnt": 63, "storecnt": 63, "dscnt": 63, "kmcnt": 31, "asynccnt": 63, "tensorcnt": 63,
        "xcnt": 63},
    waitcnt={}, alu_wait="s_wait_alu", longest_nop=127,
    atomic_return="th", moved_hwregs={"HW_ID": 23, "XNACK_MASK": 34}, gcn_hazards=None,
    lds_bytes=320 * 1024,
    features="""+wave32 +xnack +global +ordered_flat +cmpx_exec_only +interp_waits +true16 +vgpr_banks
        +packed_ids +ttmp_ids +many_user_sgprs +clauses +hold_count +pc_prefetch +opening_settings +long_smem
        +long_vmem +vop3_literal +literal64 +image_dim +unused_bits +disassembler +smem_replay
        +keeps_high_half -wave64 -ordered_loads -point_samples -store_holds_data -smem_spoils_vccz -gs_done
        -barrier_drains -ds_reads_m0 -trap_reads_queue -add_carries -add_u32_names -add_co_names
        -unpacked_d16 -unified_vgprs -wgp_mode -short_duals -ordered_gds""",
    rdna_hazards="""+cmpx_permlane +expert_mode +wmma_factor +wmma_overlap +strict_wmma:gfx1250-strict
        +slow_wmma:gfx1251,gfx12-5-generic +ordered_wmma +trans_overlap +scratch_base +tensor_limit
        +mode_banks +mode_nops +getreg_idle +async_arrive +perm_pk16 +first_prefetch +last_vgpr_dual
        -vmem_sgpr_war -smem_sgpr_war -exec_war -lds_branch_vmem -scalar_store -long_image -branch_offset
        -denorm_mode -direct_vdst -direct_vsrc -trans_use -dual_parity -exec_forwarding -lane_mask
        -sgpr_read -export_priority -dealloc_nop""",
),
Family(
    name="gfx13", processors={"gfx1310": 0x50, "gfx13-generic": 0x63},
    counters={"loadcnt": 63, "storecnt": 63, "expcnt": 7, "dscnt": 63, "samplecnt": 63, "kmcnt": 31,
        "asynccnt": 63, "tensorcnt": 63},
    waitcnt={}, alu_wait="s_wait_alu", longest_nop=127,
    atomic_return="th", moved_hwregs={"HW_ID": 23}, gcn_hazards=None,
    lds_bytes=192 * 1024,
    features="""+wave32 +wave64 +global +ordered_flat +cmpx_exec_only +interp_waits +true16 +packed_ids
        +ttmp_ids +wgp_mode +clauses +hold_count +pc_prefetch +opening_settings +long_smem +long_vmem
        +vop3_literal +image_dim +disassembler +keeps_high_half +many_user_sgprs +literal64 -short_duals
        -xnack -ordered_loads -point_samples -store_holds_data -smem_spoils_vccz -gs_done -barrier_drains
        -ds_reads_m0 -trap_reads_queue -add_carries -add_u32_names -add_co_names -unpacked_d16 -vgpr_banks
        -unified_vgprs -unused_bits -smem_replay -ordered_gds""",
    rdna_hazards="""+cmpx_permlane +direct_vsrc +expert_mode +wmma_factor +getreg_idle -sgpr_read
        -dealloc_nop -vmem_sgpr_war -smem_sgpr_war -exec_war -lds_branch_vmem -scalar_store -long_image
        -branch_offset -denorm_mode -direct_vdst -trans_use -dual_parity -exec_forwarding -lane_mask
        -export_priority -wmma_overlap -strict_wmma -slow_wmma -ordered_wmma -trans_overlap -scratch_base
        -tensor_limit -mode_banks -mode_nops -async_arrive -perm_pk16 -first_prefetch -last_vgpr_dual""",
),
)
# fmt: on
