"""How LDS serves the lanes of a wave, where that has been published. No verdict on safety depends on it.

A dword lies in bank `address / 4 mod banks`. The lanes are served in groups, one after another, and only
lanes of one group can conflict. Sources:

    S   docs/empirical-lds/lds_summary.md in nod-ai/amd-shark-ai, which is measured
    G   the AMDGPU optimization guide in that repository
    H   analysis/paper_experiments/phases in HazyResearch/HipKittens, which is measured
"""

from typing import Final, NamedTuple

from gcnasm_wait.encodings.targets import Target

Groups = tuple[tuple[int, ...], ...]


class Banking(NamedTuple):
    banks: int
    groups: Groups


def _runs(length: int, lanes: int) -> Groups:
    return tuple([tuple(range(first, first + length)) for first in range(0, lanes, length)])


def _quads(firsts: Groups, lanes: int) -> Groups:
    """Groups of runs of four lanes, given by their first lanes, and alike in each half of a wave64."""
    return tuple(
        [
            tuple([half + first + n for first in group for n in range(4)])
            for half in range(0, lanes, 32)
            for group in firsts
        ]
    )


_EIGHTS: Final = ((0, 20), (4, 16), (8, 28), (12, 24))
_SIXTEENS: Final = ((0, 12, 20, 24), (4, 8, 16, 28))

#: By processor and wave size, and then by mnemonic.
_BANKINGS: Final = {
    ("gfx942", 64): {
        "ds_read_b32": Banking(32, _runs(32, 64)),  # S
        "ds_read_b64": Banking(32, _runs(16, 64)),  # S, G
        "ds_read2_b64": Banking(32, _runs(16, 64)),  # G: as two reads
        "ds_read_b128": Banking(32, _quads(_EIGHTS, 64)),  # S
        "ds_write_b128": Banking(32, _runs(8, 64)),  # G
    },
    ("gfx950", 64): {
        "ds_read_b32": Banking(64, _runs(64, 64)),  # S
        "ds_read_b64": Banking(64, _runs(32, 64)),  # S, H
        "ds_read_b96": Banking(32, _quads(_EIGHTS, 64)),  # H
        "ds_read_b128": Banking(64, _quads(_SIXTEENS, 64)),  # S, H
        "ds_write_b64": Banking(32, _runs(16, 64)),  # H
    },
    ("gfx1100", 32): {  # S
        "ds_load_b32": Banking(32, _runs(32, 32)),
        "ds_load_b64": Banking(32, _runs(16, 32)),
        "ds_load_b128": Banking(32, _quads(_EIGHTS, 32)),
    },
    ("gfx1201", 32): {  # S
        "ds_load_b32": Banking(32, _runs(32, 32)),
        "ds_load_b64": Banking(32, _runs(16, 32)),
        "ds_load_b128": Banking(32, _runs(8, 32)),
    },
}


def bankings(target: Target, wave_size: int) -> dict[str, Banking]:
    """By mnemonic, in the spellings from before and after gfx11. Empty where nothing is known."""
    known = _BANKINGS.get((target.processor, wave_size), {})
    return known | {name.replace("ds_load_", "ds_read_"): each for name, each in known.items()}
