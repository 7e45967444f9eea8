"""Damaged kernels, in every mode: `fix` gives a settled result or an InputError, and nothing else."""

import random
import re

import pytest
import support

from gcnasm_wait import InputError, check, fix

FOLDER = support.ROOT / "tests" / "golden" / "inputs"
MODES = {
    "default": {},
    "prune": {"prune": True},
    "rebuild": {"rebuild": True},
    "force-zero": {"force_zero": True},
    "strongest": {"macros": "strongest"},
    "expand": {"expand": True, "prune": True},
}
WRONG_WORDS = ["", "-1", "v1", "s0", "99999", "[", ",", "(", "vcc", "x", "\\", "/*\n*/", "1b", ":"]


def damaged(lines, rng):
    lines = [line for line in lines if "s_wait" not in line or rng.random() < 0.5]
    for _ in range(rng.randint(1, 4)):
        at, other = rng.randrange(len(lines)), rng.randrange(len(lines))
        match rng.randrange(5):
            case 0:
                lines[at] = ""
            case 1:
                lines.insert(other, lines[at])
            case 2:
                lines[at], lines[other] = lines[other], lines[at]
            case 3:
                lines[at : at + 3] = [".rept 2\n", *lines[at : at + 3], ".endr\n"]
            case _:
                words = re.split(r"(\w+)", lines[at])
                words[rng.randrange(len(words))] = rng.choice(WRONG_WORDS)
                lines[at] = "".join(words)
    return "".join(lines)


@pytest.mark.parametrize("mode", MODES)
def test_damaged_kernel_gives_a_settled_result_or_an_input_error(mode):
    repaired = 0
    for path in sorted(FOLDER.glob("*.s")):
        original = path.read_text().partition("; ---\n")[0]
        common = {"mcpu": re.search(r"mcpu: (\S+)", original)[1], "include_dirs": [FOLDER]}
        text = damaged(original.splitlines(keepends=True), random.Random(f"{mode} {path.name}"))
        try:
            result = fix(text, **common, **MODES[mode])
        except InputError:
            continue
        assert "internal-error" not in [finding.code for finding in result.findings], text
        assert fix(result.text, **common, **MODES[mode]).text == result.text, text
        assert check(result.text, **common).exit_code == result.exit_code, text
        repaired += result.changed
    assert repaired >= 10


def test_empty_lane_mask_is_no_guide_to_the_wave_size_and_no_crash():
    result = fix("k:\n  v_cmp_no_such_thing , 7, v1\n  s_endpgm\n", mcpu="gfx1200")
    assert [(finding.code, finding.line) for finding in result.findings] == [("unknown-mnemonic", 2)]
