"""The wait counters and the queues in which the analysis keeps their operations.

A *completion class* is a set of operations that finish in the order of issue. A *queue* is a class,
or one part of a class whose members must be told apart: samples and plain loads finish in order,
but may write their results in either order.

Sources: SIInsertWaitcnts.cpp in LLVM, aco_insert_waitcnt.cpp in Mesa, section 5.7.1 of AMD's RDNA4 guide.
"""

from typing import Final

from gcnasm_wait.encodings.targets import Target

# Counters, in the order in which their waits are written.
LOAD: Final = 0
STORE: Final = 1
EXP: Final = 2
LDS: Final = 3
SAMPLE: Final = 4
BVH: Final = 5
KM: Final = 6
ASYNC: Final = 7
TENSOR: Final = 8
X: Final = 9
COUNTER_COUNT: Final = 10

#: The count that each counter must be down to. A counter that is not waited on is absent.
Counts = dict[int, int]
#: By counter and count, the waits on one counter. Shared, so never changed.
SINGLE_WAITS: Final = [[{counter: count} for count in range(64)] for counter in range(COUNTER_COUNT)]

#: The counter that each name in a family's record stands for.
COUNTER_NAMED: Final = {
    "vmcnt": LOAD, "loadcnt": LOAD, "vscnt": STORE, "storecnt": STORE, "lgkmcnt": LDS, "dscnt": LDS,
    "expcnt": EXP, "samplecnt": SAMPLE, "bvhcnt": BVH, "kmcnt": KM,
    "asynccnt": ASYNC, "tensorcnt": TENSOR, "xcnt": X,
}  # fmt: skip

#: The counters that a callable function drains on entry and before it returns.
CALL_COUNTERS: Final = (LOAD, EXP, LDS, SAMPLE, BVH, KM)

# Queues. Those from FIRST_HOLDING on keep sources that may not be overwritten; the rest keep results.
PLAIN: Final = 0
SAMPLER: Final = 1
POINT_SAMPLER: Final = 2
RAY: Final = 3
FLAT_MEMORY: Final = 4
STORES: Final = 5
DS: Final = 6
FLAT_IN_ORDER: Final = 7
FLAT_LDS: Final = 8
GDS: Final = 9
SCALAR: Final = 10
LDS_DIRECT: Final = 11
ASYNC_LOADS: Final = 12
ASYNC_STORES: Final = 13
TENSORS: Final = 14
# For what may or may not count. Nothing needs a wait for these, but a wait for them is never dropped.
PERHAPS_MEMORY: Final = 15
PERHAPS_LDS: Final = 16
FIRST_HOLDING: Final = 17
POSITIONS: Final = 17
PARAMETERS: Final = 18
EXPORTS: Final = 19
PRIMITIVES: Final = 20
BLENDS: Final = 21
GDS_DATA: Final = 22
STORE_DATA: Final = 23
SCALAR_REPLAY: Final = 24
VECTOR_REPLAY: Final = 25
QUEUE_COUNT: Final = 26

# Queue; its counter, then the one that stands in where the target lacks that; its completion class
# (None if its operations finish in any order); and what findings call its operations.
_QUEUES: Final = [
    (PLAIN, (LOAD,), "memory", "vector memory"),
    (SAMPLER, (SAMPLE, LOAD), "memory", "vector memory"),
    (POINT_SAMPLER, (LOAD,), "memory", "vector memory"),
    (RAY, (BVH, LOAD), "memory", "vector memory"),
    (FLAT_MEMORY, (LOAD,), None, "flat"),
    (STORES, (STORE,), "stores", "store"),
    (DS, (LDS,), "lds", "LDS"),
    (FLAT_IN_ORDER, (LDS,), "lds", "LDS"),
    (FLAT_LDS, (LDS,), None, "flat"),
    (GDS, (LDS,), "gds", "GDS"),
    (SCALAR, (KM, LDS), None, "scalar memory"),
    (LDS_DIRECT, (EXP,), "direct", "LDS-direct"),
    (ASYNC_LOADS, (ASYNC,), "loads", "async"),
    (ASYNC_STORES, (ASYNC,), "stores", "async"),
    (TENSORS, (TENSOR,), "tensors", "tensor"),
    (PERHAPS_MEMORY, (LOAD,), None, "vector memory"),
    (PERHAPS_LDS, (LDS,), None, "flat"),
    (POSITIONS, (EXP,), "pos", "position export"),
    (PARAMETERS, (EXP,), "param", "parameter export"),
    (EXPORTS, (EXP,), "export", "export"),
    (PRIMITIVES, (EXP,), "prim", "primitive export"),
    (BLENDS, (EXP,), "blend", "blend export"),
    (GDS_DATA, (EXP,), "gds", "GDS"),
    (STORE_DATA, (EXP,), "store", "store"),
    (SCALAR_REPLAY, (X,), None, "scalar memory"),
    (VECTOR_REPLAY, (X,), "vector", "vector memory"),
]
QUEUE_NAMES: Final = [row[3] for row in _QUEUES]

#: For a counter, the queue that makes everything on it finish in any order while it is not empty.
DISORDERING: Final = {LOAD: FLAT_MEMORY, LDS: FLAT_LDS}


class Counters:
    """The tables above for one target, as lists indexed by counter or by queue."""

    def __init__(self, target: Target) -> None:
        self.names = [""] * COUNTER_COUNT
        #: 0 for a counter that the target lacks.
        self.largest = [0] * COUNTER_COUNT
        for name, largest in target.family.counters.items():
            self.names[COUNTER_NAMED[name]], self.largest[COUNTER_NAMED[name]] = name, largest

        self.counter_of = [next((c for c in row[1] if self.largest[c]), row[1][0]) for row in _QUEUES]
        self.ordered = [row[2] is not None for row in _QUEUES]
        #: A full counter holds back issue, so an operation with this many younger ones has finished.
        #: That is in doubt: AMD cured wrong results by waiting all the same (ROCm/aiter pull 3633).
        self.depth = [self.largest[counter] for counter in self.counter_of]
        self.queues_of = [
            [queue for queue in range(QUEUE_COUNT) if self.counter_of[queue] == counter]
            for counter in range(COUNTER_COUNT)
        ]
        #: The other queues that grow older when an operation enters a queue.
        self.same_class = [
            [
                other
                for other in self.queues_of[self.counter_of[queue]]
                if other != queue and self.ordered[queue] and _QUEUES[other][2] == _QUEUES[queue][2]
            ]
            for queue in range(QUEUE_COUNT)
        ]

        self.disordering = [DISORDERING.get(counter, -1) for counter in self.counter_of]

    def describe(self, counts: Counts) -> str:
        return " ".join(f"{self.names[counter]}({counts[counter]})" for counter in sorted(counts))


def strongest(first: Counts, second: Counts) -> Counts:
    """The one wait that does what both do. A smaller count is a stronger wait."""
    merged = dict(first)
    for counter, count in second.items():
        if counter not in merged or count < merged[counter]:
            merged[counter] = count
    return merged


def covers(wait: Counts, other: Counts) -> bool:
    """Whether `wait` is at least as strong as `other` on every counter."""
    return all(counter in wait and wait[counter] <= count for counter, count in other.items())
