"""What each memory instruction does to the counters.

Sources: the waits that LLVM 22 and 24 emit; AMD's Waitcheck for `buffer_inv` and the async barrier;
Mesa's ACO for the order of `ds_` results and the export classes of `--strict`. Where sources disagree
on whether something counts, it is left out: too low an age only makes a wait stronger.
"""

import re
from functools import cache
from typing import Final, NamedTuple

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import Counters
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.immediates import MESSAGE_GS_DONE
from gcnasm_wait.encodings.matching import matches
from gcnasm_wait.encodings.targets import Target

# Modifiers that change what an instruction does.
GLC: Final = 1 << 0
SC0: Final = 1 << 1
TH_RETURN: Final = 1 << 2
TO_LDS: Final = 1 << 3
TO_GDS: Final = 1 << 4
LWE: Final = 1 << 5
TFE: Final = 1 << 6
COHERENT: Final = 1 << 7
_ATOMIC_RETURN: Final = {"glc": GLC, "sc0": SC0, "th": TH_RETURN}

# What an operation holds.
NOTHING: Final = 0
ALL_SOURCES: Final = 1
VECTOR_SOURCES: Final = 2  # and exec
DATA: Final = 3  # the first operand, which is all that gfx6 needs: it has only buffer and image stores

_VMEM: Final = "(t?buffer|image|flat|global|scratch|cluster)"

# Each memory mnemonic has one kind. The first row that matches decides.
_KINDS: Final = (
    (r"buffer_(wbinvl1.*|gl[01]_inv)", "invalidate"),
    (r"buffer_invl2|(global|flat)_prefetch_b8|tensor_(save|stop)", "uncounted"),
    (r"buffer_(inv|wbl2)|global_inv", "cache load"),
    (r"global_wb(inv)?", "cache store"),
    (r"(global|cluster)_load_async_to_lds_.*", "async load"),
    (r"global_store_async_from_lds_.*", "async store"),
    (r"ds_atomic_async_barrier_arrive_b64", "uncounted"),
    (r"tensor_(load_to|store_from)_lds", "tensor"),
    (r"(global|scratch)_load_lds_.*", "copy"),
    (r"buffer_store_lds_dword", "store"),
    (r"image_(sample.*|gather4.*|get_lod|msaa_load)", "sample"),
    (r"image_bvh.*", "ray"),
    (rf"{_VMEM}_load.*|image_get_resinfo", "load"),
    (rf"{_VMEM}_store.*", "store"),
    (rf"{_VMEM}_atomic_.*", "atomic"),
    (r"l?ds_(param|direct)_load", "direct"),
    (r"ds_(gws_.*|ordered_count|\w+_gs_reg_rtn)", "ordered gds"),
    (r"ds_(read.*|load.*|\w+_rtn.*|swizzle.*|b?permute.*|append|consume)", "lds load"),
    (r"ds_.*", "lds store"),
    (r"exp|export", "export"),
    (r"s_(buffer_|scratch_)?load_.*|s_mem(real)?time|s_get_waveid_in_workgroup", "scalar load"),
    (r"s_(buffer_)?atomic_.*", "scalar atomic"),
    (r"s_(buffer_|scratch_)?(store|prefetch)_.*|s_(dcache|gl1|atc)_.*", "scalar store"),
    (r"s_sendmsg_rtn_.*|s_get_barrier_state", "reply"),
    (r"s_sendmsg(halt)?", "message"),
    (r"s_barrier_(signal_isfirst|leave)", "late scc"),
)

COPIES: Final = ("copy", "async load", "async store", "tensor")
_USING_M0: Final = ("copy", "ordered gds")
#: The kinds that cannot be written without operands.
ADDRESSED: Final = (*COPIES, "store", "atomic", "export")

# Each stage of copies has its own sequence of async marks. The first row that matches gives a copy's
# bit in a mask of stages. Source: AMDGPUAsyncStages.h in LLVM.
TENSOR_STAGE: Final = 1 << 0
_STAGES: Final = (
    ("tensor_", TENSOR_STAGE),
    ("global_load_async", 1 << 1),
    ("cluster_load_async", 1 << 2),
    ("global_store_async", 1 << 3),
    ("", 1 << 5),
)


# On gfx11.5 these may be accelerated as point samples, and then return as plain loads do.
_POINT_SAMPLES: Final = r"image_sample(_l|_lz)?"

_EXPORT_CLASSES: Final = (("pos", q.POSITIONS), ("param", q.PARAMETERS))
_STRICT_EXPORT_CLASSES: Final = (*_EXPORT_CLASSES, ("prim", q.PRIMITIVES), ("dual_src", q.BLENDS))


class Assumptions(NamedTuple):
    """What the text cannot show, as the options and the kernel descriptors settle it."""

    generic_flat: bool
    #: Whether flat is taken to be global only because it usually is.
    doubtful_flat: bool
    lds_follows_copies: bool
    strict: bool


class Event:
    """One operation's place in the queues."""

    def __init__(self, kind: str, queues: tuple[int, ...] = (), returns: bool = False) -> None:
        self.kind = kind
        self.uses_m0 = kind in _USING_M0
        #: Those that its result enters, with the pseudo-registers of `tag`.
        self.queues = queues
        self.tag = r.OUTSTANDING | r.RETURN | r.BARRIER
        #: Those in which it leaves only `OUTSTANDING`.
        self.may_count_on: tuple[int, ...] = ()
        #: Whether its first operand is a result.
        self.returns = returns
        #: Whether that operand is also the data that it sends.
        self.overwrites_data = False
        #: The queue whose pending results it may overwrite without a wait, or -1.
        self.in_order_with = -1
        self.holds = NOTHING
        self.hold_queue = -1
        self.hold_tag = r.OUTSTANDING
        #: For a copy, its bit in a mask of stages.
        self.stage = 0
        #: Pseudo-registers that must not be pending when it is issued.
        self.must_be_ready = 0
        #: Results and their entries, by the last register: sets of one width hash too much alike.
        self._entries: dict[int, tuple[int, tuple[int, ...]]] = {}
        self._entered = 0

    def entered(self) -> int:
        """A bit for each queue in which it leaves anything."""
        if not self._entered:
            queues = {*self.queues, *self.may_count_on, self.hold_queue}
            self._entered = sum([1 << queue for queue in queues if queue >= 0])
        return self._entered

    def alone(self, loads: int) -> tuple[int, ...]:
        """What it leaves in an empty queue. Equal entries are one object, so they compare at once."""
        known = self._entries.get(loads.bit_length())
        if known is None or known[0] != loads:
            known = self._entries[loads.bit_length()] = loads, (loads | self.tag,)
        return known[1]

    def hold(self, what: int, queue: int, tag: int) -> None:
        self.holds, self.hold_queue = what, queue
        self.hold_tag |= tag


@cache
def kind_of(name: str) -> str:
    """Empty for an instruction that is no memory operation."""
    if name.startswith("v_"):
        return ""
    return next((kind for pattern, kind in _KINDS if matches(pattern, name)), "")


def data_operand(name: str, returns: bool) -> int:
    """Which operand of a vector store or atomic holds its data."""
    if "buffer_" in name or name.startswith("image_") or "addtid" in name:
        return 0
    return 2 if returns else 1


class Events:
    """Builds the events of one target."""

    def __init__(self, target: Target, counters: Counters, assumed: Assumptions) -> None:
        self.target = target
        self.counters = counters
        self.assumed = assumed

    def event(self, name: str, modifiers: int, export_target: str = "") -> Event:
        kind = kind_of(name)
        if kind in ("load", "store", "atomic", "copy", "sample", "ray"):
            event = self._vector(name, "copy" if kind == "load" and modifiers & TO_LDS else kind, modifiers)
        elif kind in ("lds load", "lds store", "ordered gds"):
            event = self._shared(name, kind, modifiers)
        elif kind.startswith("scalar"):
            event = self._scalar(kind, modifiers)
        elif kind == "export":
            classes = _STRICT_EXPORT_CLASSES if self.assumed.strict else _EXPORT_CLASSES
            queue = next((queue for prefix, queue in classes if export_target.startswith(prefix)), q.EXPORTS)
            event = Event(kind)
            event.hold(VECTOR_SOURCES, queue, r.RETURN | r.BARRIER)
        else:
            event = self._other(kind)
        if event.kind in COPIES:
            event.stage = next(stage for prefix, stage in _STAGES if name.startswith(prefix))
            event.tag |= event.stage << r.MARK_BASE | r.LDS_DATA | r.HANDOVER
        if any(self.counters.counter_of[queue] == q.LOAD for queue in event.queues) and "cache" not in kind:
            event.tag |= r.VECTOR_MEMORY
        return event

    def _vector(self, name: str, kind: str, modifiers: int) -> Event:
        has, returning = self.target.has, _ATOMIC_RETURN[self.target.family.atomic_return]
        returns = kind in ("load", "sample", "ray") or (kind == "atomic" and bool(modifiers & returning))
        loading = returns or kind == "copy"
        queue = q.PLAIN if loading or not self.counters.largest[q.STORE] else q.STORES
        if kind == "sample":
            point = has(Feature.POINT_SAMPLES) and re.fullmatch(_POINT_SAMPLES, name)
            queue = q.POINT_SAMPLER if point else q.SAMPLER
        elif kind == "ray":
            queue = q.RAY

        event = Event(kind, (queue,), returns)
        event.overwrites_data = kind == "atomic" and name.startswith(("buffer_", "image_"))
        if name.startswith("flat_"):
            if self.assumed.generic_flat:
                ordered = has(Feature.ORDERED_FLAT)
                event.queues = (queue, q.FLAT_IN_ORDER) if ordered else (q.FLAT_MEMORY, q.FLAT_LDS)
                event.must_be_ready = self._after_copies()
            elif self.assumed.doubtful_flat:
                event.may_count_on = (q.PERHAPS_MEMORY, q.PERHAPS_LDS)
        elif has(Feature.ORDERED_LOADS) and queue != q.POINT_SAMPLER:
            event.in_order_with = queue
        if kind != "copy" and modifiers & TO_LDS:
            event.must_be_ready = self._after_copies()
        if has(Feature.STORE_HOLDS_DATA) and kind in ("store", "atomic"):
            event.hold(DATA, q.STORE_DATA, r.RETURN | r.BARRIER)
        if self.counters.largest[q.X] and self.target.replays:
            event.hold(ALL_SOURCES, q.VECTOR_REPLAY, r.LOADING if loading else r.STORING)
        return event

    def as_global(self, generic: Event) -> Event:
        """A generic flat access whose address is taken to be global, so that its result is not on lgkmcnt.

        It still raises that counter for a while, so no wait is dropped on this ground. From gfx10 it
        still ages older LDS operations, which compilers rely on.
        """
        memory, lds = generic.queues
        event = Event(generic.kind, (q.PLAIN if memory == q.FLAT_MEMORY else memory,), generic.returns)
        event.tag = generic.tag
        event.may_count_on = (q.PERHAPS_MEMORY, q.PERHAPS_LDS, *[lds] * (lds == q.FLAT_IN_ORDER))
        event.holds, event.hold_queue, event.hold_tag = generic.holds, generic.hold_queue, generic.hold_tag
        return event

    def _shared(self, name: str, kind: str, modifiers: int) -> Event:
        returns = kind == "lds load" or (kind == "ordered gds" and "_gws_" not in name)
        if kind != "ordered gds" and not modifiers & TO_GDS:
            event = Event(kind, (q.DS,), returns)
            event.in_order_with = q.DS
            if name == "ds_nop":  # it pads a hazard between a function's last wait and its return
                event.tag = r.OUTSTANDING
            elif not re.match("ds_(swizzle|b?permute)", name):
                event.must_be_ready = self._after_copies()
            return event
        event = Event(kind, (q.GDS,), returns)
        event.tag |= r.GDS_ORDER
        event.hold(VECTOR_SOURCES, q.GDS_DATA, r.RETURN | r.BARRIER)
        if kind == "ordered gds":
            event.tag |= r.DUE
            event.must_be_ready = r.GDS_ORDER
        return event

    def _scalar(self, kind: str, modifiers: int) -> Event:
        returns = kind == "scalar load" or (kind == "scalar atomic" and bool(modifiers & GLC))
        event = Event(kind, (q.SCALAR,), returns)
        event.overwrites_data = kind == "scalar atomic"
        if self.target.has(Feature.SMEM_SPOILS_VCCZ):
            event.tag |= r.VCCZ
        if self.counters.largest[q.X] and self.target.replays:
            event.hold(ALL_SOURCES, q.SCALAR_REPLAY, 0)
        return event

    def _other(self, kind: str) -> Event:
        if kind in ("async load", "async store", "tensor"):
            apart = kind == "async store" and self.assumed.strict
            event = Event(
                kind, (q.TENSORS if kind == "tensor" else q.ASYNC_STORES if apart else q.ASYNC_LOADS,)
            )
            event.tag = r.OUTSTANDING
            event.may_count_on = (q.PERHAPS_MEMORY,)
        elif kind in ("cache load", "cache store"):
            event = Event(kind, (q.PLAIN if kind == "cache load" else q.STORES,))
            event.tag = r.OUTSTANDING
        elif kind == "direct":
            event = Event(kind, (q.LDS_DIRECT,), True)
        elif kind in ("reply", "message", "late scc"):
            event = Event(kind, (q.SCALAR,), kind == "reply")
            if kind == "late scc":  # a return waits for the SCC itself, which `s_barrier_wait` may deliver
                event.tag = r.OUTSTANDING
        else:
            event = Event(kind)
            event.may_count_on = (q.PERHAPS_MEMORY,)
            if kind == "invalidate" and self.assumed.strict:
                event.must_be_ready = r.VECTOR_MEMORY
        return event

    def _after_copies(self) -> int:
        return r.LDS_DATA if self.assumed.lds_follows_copies else 0

    def awaited_by(self, name: str, message: int) -> int:
        """Pseudo-registers that an instruction other than a memory access must not find pending."""
        if name.startswith("s_cbranch_vcc"):
            return r.VCCZ
        if name.startswith("s_sendmsg") and message == MESSAGE_GS_DONE and self.target.has(Feature.GS_DONE):
            return r.VECTOR_MEMORY
        if name == "s_barrier" and self.assumed.strict and self.target.has(Feature.BARRIER_DRAINS):
            return r.BARRIER
        return 0
