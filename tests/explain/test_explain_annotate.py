"""`fix --annotate`, whose comments are a stored format."""

import pytest
from explain_support import EXAMPLE
from support import llvm_mc, needs

import gcnasm_wait

LOAD = "k:\n\tglobal_load_dword v1, v0, s[0:1]\n"
USE = "\tv_mov_b32 v2, v1\n\ts_endpgm\n"
WAIT = "\ts_waitcnt vmcnt(0)"
NOTE = " ; wait{vmcnt for v1}"
MACRO = (
    ".macro use n\n\ts_waitcnt vmcnt(0){}\n\tv_mov_b32 v9, v\\n\n.endm\n"
    "{}\tuse 1\n\tglobal_load_dword v4, v0, s[0:1]\n\tuse 4\n\ts_endpgm\n"
)


def annotate(text, mcpu="gfx942", **keywords):
    result = gcnasm_wait.fix(text, mcpu=mcpu, annotate=True, **keywords)
    again = gcnasm_wait.fix(result.text, mcpu=mcpu, annotate=True, **keywords)
    assert result.changed == (result.text != text)
    assert (again.text, again.changed) == (result.text, False)
    return result.text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f"{WAIT}{NOTE}\n"),
        (f"{WAIT}  \n", f"{WAIT}{NOTE}  \n"),
        (f"{WAIT} // mine\n", f"{WAIT} // mine{NOTE}\n"),
        (f"{WAIT} ; gcnasm-wait: keep\n", f"{WAIT} ; gcnasm-wait: keep{NOTE}\n"),
        (f"{WAIT} ; wait{{stale}}\n", f"{WAIT}{NOTE}\n"),
        (f"{WAIT} ; a ; wait{{stale}} b ; wait{{twice}}\n", f"{WAIT} ; a{NOTE} b\n"),
        (f"{WAIT} /* a\n b */\n", f"{WAIT} /* a\n b */{NOTE}\n"),
        (f"{WAIT} /* ; wait{{mine}} */\n", f"{WAIT} /* ; wait{{mine}} */{NOTE}\n"),
        (f"\t; wait{{left behind}}\n{WAIT}\n", f"{WAIT}{NOTE}\n"),
        (f"\tv_nop ; wait{{stale}} mine\n{WAIT}\n", f"\tv_nop ; mine\n{WAIT}{NOTE}\n"),
        (
            f".if 0\n{WAIT} ; wait{{other}}\n.endif\n",
            f".if 0\n{WAIT} ; wait{{other}}\n.endif\n{WAIT}{NOTE}\n",
        ),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_only_the_annotation_changes(before, after, end):
    assert annotate((LOAD + before + USE).replace("\n", end)) == (LOAD + after + USE).replace("\n", end)


def test_pruned_wait_takes_its_annotation_with_it():
    annotated = annotate(f"{LOAD}{WAIT}\n\tv_nop\n{WAIT}\n{USE}")
    assert "wait{vmcnt idle}" in annotated
    assert annotate(annotated, prune=True) == f"{LOAD}{WAIT}{NOTE}\n\tv_nop\n{USE}"


def test_pinned_wait_stays_pinned():
    text = annotate(f"{LOAD}{WAIT}\n\tv_nop\n{WAIT} ; gcnasm-wait: keep\n{USE}", prune=True)
    assert f"{WAIT} ; gcnasm-wait: keep ; wait{{vmcnt idle, kept: pinned}}\n" in text


def test_line_in_a_macro_gets_one_annotation_for_all_its_expansions():
    assert annotate(MACRO.format("", LOAD)) == MACRO.format(" ; wait{vmcnt for v1 v4}", LOAD)


def test_register_is_named_as_the_consumer_spells_it():
    text = f".set A, 1\n{LOAD}\tv_mov_b32 v2, v[A+0]\n\ts_endpgm\n"
    assert f"{WAIT} ; wait{{vmcnt for v[A+0]}}\n" in annotate(text)


def test_function_that_is_not_analysed_keeps_its_annotations():
    text = f"{LOAD}{WAIT} ; wait{{old}}\n\tv_what v0\n{USE}"
    assert annotate(text) == text


@needs("llvm-mc")
@pytest.mark.parametrize("text", [EXAMPLE.read_text(), MACRO.format("", LOAD)], ids=["kernel", "macro"])
def test_machine_code_is_unchanged(text):
    plain, annotated = gcnasm_wait.fix(text, mcpu="gfx942").text, annotate(text)
    objects = [llvm_mc(each, "gfx942", "-filetype=obj") for each in (plain, annotated)]
    assert plain != annotated
    assert objects[1].returncode == 0
    assert objects[0].stdout == objects[1].stdout
