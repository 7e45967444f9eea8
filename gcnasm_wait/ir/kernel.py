"""A kernel's descriptor and metadata: what its registers hold at entry, and what it may use.

Source: "Kernel Descriptor" and "Initial Kernel Execution State" in LLVM's AMDGPUUsage.
"""

from collections.abc import Mapping, Sequence
from typing import Final

from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.ir.metadata import Document, Metadata

#: User SGPRs and their sizes. Those that are enabled are dense from s0, and preloaded arguments follow.
USER_SGPRS: Final = {
    "private_segment_buffer": 4,
    "dispatch_ptr": 2,
    "queue_ptr": 2,
    "kernarg_segment_ptr": 2,
    "dispatch_id": 2,
    "flat_scratch_init": 2,
    "private_segment_size": 1,
}
#: One register each, after the user SGPRs.
SYSTEM_SGPRS: Final = ("workgroup_id_x", "workgroup_id_y", "workgroup_id_z", "workgroup_info")
_DEFAULTS: Final = {"system_sgpr_workgroup_id_x": 1, "workgroup_processor_mode": 1}


class Kernel:
    def __init__(
        self, name: str, target: Target, settings: dict[str, int | None], documents: Sequence[Document] = ()
    ) -> None:
        self.name: Final = name
        self.target: Final = target
        #: By the name of the directive without `.amdhsa_`. None where its value cannot be worked out.
        self.settings: Final = settings
        self._documents = documents
        self._metadata: Metadata | None = None

    @property
    def metadata(self) -> Metadata:
        """Read on first use, which costs far more than the descriptor."""
        for document in self._documents:
            self._metadata = self._metadata or document.of(self.name)
        self._documents = ()
        return self._metadata or Metadata()

    def setting(self, name: str) -> int | None:
        """A setting, or the assembler's default for it."""
        return self.settings.get(name, _DEFAULTS.get(name, 0))

    @property
    def next_free_vgpr(self) -> int | None:
        """From gfx90a this covers the AGPRs too. A code object gives it rounded up to its granule."""
        return self.settings.get("next_free_vgpr")

    @property
    def next_free_sgpr(self) -> int | None:
        return self.settings.get("next_free_sgpr")

    @property
    def accum_offset(self) -> int | None:
        """Where the AGPRs start in the one file of vector registers."""
        return self.settings.get("accum_offset")

    @property
    def fixed_lds_size(self) -> int | None:
        """In bytes. A launch may add more, as Triton's does."""
        return self.setting("group_segment_fixed_size")

    @property
    def is_cu_mode(self) -> bool:
        """Whether a workgroup stays on one compute unit where it could span a workgroup processor."""
        return self.target.has(Feature.WGP_MODE) and self.setting("workgroup_processor_mode") == 0

    @property
    def packs_work_item_ids(self) -> bool:
        """Whether x, y and z have ten bits each of v0, not v0, v1 and v2."""
        return self.target.has(Feature.PACKED_IDS)

    @property
    def has_ids_in_trap_registers(self) -> bool:
        """Whether ttmp9 and ttmp7 hold the workgroup's id, and ttmp8[29:25] the wave's number in it."""
        return self.target.has(Feature.TTMP_IDS)

    @property
    def entry_sgprs(self) -> Mapping[str, range]:
        """The numbers of the SGPRs that hold each of `USER_SGPRS`, `kernarg_preload` and `SYSTEM_SGPRS`.

        What is off is left out, and so is all that follows a setting without a value.
        """
        sizes = [(name, self.setting(f"user_sgpr_{name}"), size) for name, size in USER_SGPRS.items()]
        sizes.append(("kernarg_preload", self.setting("user_sgpr_kernarg_preload_length"), 1))
        if not self.has_ids_in_trap_registers:
            sizes += [(name, self.setting(f"system_sgpr_{name}"), 1) for name in SYSTEM_SGPRS]
        found: dict[str, range] = {}
        free: int | None = 0
        for name, count, size in sizes:
            if name == SYSTEM_SGPRS[0]:
                free = self.settings.get("user_sgpr_count", free)
            if count is None or free is None:
                break
            if count > 0:
                found[name] = range(free, free + count * size)
                free += count * size
        return found

    @property
    def preloaded(self) -> Mapping[int, int]:
        """For each SGPR that holds a preloaded dword of the arguments, the offset of that dword in bytes."""
        first = self.setting("user_sgpr_kernarg_preload_offset")
        if first is None:
            return {}
        numbers = self.entry_sgprs.get("kernarg_preload", range(0))[:32]
        return {number: 4 * dword for dword, number in enumerate(numbers, first)}
