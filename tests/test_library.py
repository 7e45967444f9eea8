"""The public names, and the page that documents them."""

import dataclasses
import re

import pytest
from support import ROOT

import gcnasm_wait


def test_the_page_runs_as_written():
    example = "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S))
    assert "assert" in example
    exec(example, {})


def test_every_public_name_is_documented():
    page = (ROOT / "docs/library.md").read_text()
    assert [name for name in gcnasm_wait.__all__ if name != "__version__" and name not in page] == []


def test_public_names_are_listed_though_they_load_late():
    assert set(gcnasm_wait.__all__) <= set(dir(gcnasm_wait))
    assert all(getattr(gcnasm_wait, name) for name in gcnasm_wait.__all__)
    assert not hasattr(gcnasm_wait, "repair_all")


def test_results_are_dataclasses():
    result = gcnasm_wait.fix("s_endpgm\n", mcpu="gfx900")
    assert isinstance(result, gcnasm_wait.FixResult)
    assert dataclasses.asdict(result)["text"] == "s_endpgm\n"
    assert gcnasm_wait.FixResult([], [""], [], "s_endpgm\n", False) == result


def test_a_text_with_no_target_says_what_to_pass():
    with pytest.raises(gcnasm_wait.InputError, match=r"k\.s.*--mcpu"):
        gcnasm_wait.check("s_endpgm\n", filename="k.s")


def test_a_wrong_choice_is_refused():
    with pytest.raises(ValueError, match="flat must be one of"):
        gcnasm_wait.fix("s_endpgm\n", mcpu="gfx900", flat="local")
