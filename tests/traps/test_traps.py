"""Legal inputs that are easy to misread or to break, each through every mode of `fix`.

A refusal is allowed. Exit status 0 must mean that the output assembles, checks clean and is a fixed point.
"""

from pathlib import Path

import pytest
import support

from gcnasm_wait import InputError, check, fix

INPUTS = sorted((Path(__file__).parent / "inputs").glob("*.s"))
MODES = [{}, {"macros": "strongest"}] + [
    {mode: True} for mode in ("prune", "rebuild", "force_zero", "expand", "annotate")
]
ASSUMPTIONS = [{"strict": True}, {"lds_dma": "wait"}, {"flat": "global"}]


@support.needs("llvm-mc", "llvm-objdump")
@pytest.mark.parametrize("path", INPUTS, ids=lambda path: path.stem)
def test_every_mode_keeps_the_promises_or_refuses(path):
    text = path.read_text()
    mcpu = text.splitlines()[0].removeprefix("; mcpu: ")
    verified = set()
    for mode in MODES + ASSUMPTIONS:
        try:
            result = fix(text, mcpu=mcpu, **mode)
        except InputError as refusal:
            assert refusal.line and refusal.message, mode
            continue
        assert "internal-error" not in [finding.code for finding in result.findings], mode
        if result.ok:
            assert check(result.text, mcpu=mcpu, **(mode if mode in ASSUMPTIONS else {})).ok, mode
            assert fix(result.text, mcpu=mcpu, **mode).text == result.text, mode
            if result.text not in verified:
                assert fix(text, mcpu=mcpu, verify=True, **mode).text == result.text, mode
                verified.add(result.text)
