"""`explain --trace`. The traces are made up here, in the format that rocprof writes."""

import csv
import io
from pathlib import Path

import pytest
from explain_support import explain, line_of, run
from support import llvm_mc, needs

from gcnasm_wait.explain.trace_file import read_trace
from gcnasm_wait.explain.trace_match import attach_trace
from gcnasm_wait.results import InputError

STEP = "ds_read_b32 v[A], v0\ns_waitcnt 0\nv_add_f32 v2, v[A], v2\n"
SOURCE = f"""\
.set A, 1
.type k,@function
k:
s_cbranch_execz .Lsecond
{STEP}s_branch .Lend
.Lsecond:
{STEP}s_branch .Lend
.Lend:
s_endpgm
"""
HEADINGS = ["CodeObj", "Vaddr", "Instruction", "Hitcount", "Latency", "Stall", "Idle", "Source"]
WAIT = "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)"
# Only the second copy of the step ran. Of the first, a trace keeps the one row that follows the branch.
ROWS = [
    [1, 256, "; k", 0, 0, 0, 0, "k(float*, int)"],
    [1, 256, "s_cbranch_execz 5", 4, 4, 0, 0, ""],
    [1, 260, "ds_load_b32 v1, v0", 0, 0, 0, 0, ""],
    [1, 280, "ds_load_b32 v1, v0", 4, 4, 0, 0, ""],
    [1, 288, WAIT, 4, 204, 200, 0, "k.hip:7"],
    [1, 292, "v_add_f32_e32 v2, v1, v2", 4, 4, 0, 0, ""],
    [1, 296, "s_branch 0", 4, 4, 0, 0, ""],
    [1, 300, "s_endpgm", 4, 4, 0, 26, ""],
]
OTHER = [[1, 512, "; other", 0, 0, 0, 0, ""]] + [
    [1, 512 + 4 * n, f"v_mul_f32_e32 v{n}, v7, v8", 4, 4, 0, 0, ""] for n in range(6)
]


def saved(rows, headings=HEADINGS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([headings, *rows])
    return text.getvalue()


def traced(text, source=SOURCE):
    explanation = explain(source, "gfx1100")
    matches = attach_trace(explanation, read_trace(text.encode(), "t.csv"))
    stalls = {line_of(explanation, at): each.stall for at, each in explanation.measured.items() if each.stall}
    return stalls, matches


def test_addresses_choose_among_equal_copies_across_spellings():
    stalls, (match,) = traced(saved(ROWS))
    assert (stalls, match.differences, match.found) == ({11: 200}, [], 6)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + saved(ROWS, quoting=csv.QUOTE_ALL),
        saved(ROWS, lineterminator="\n\n") + ",,,,,,,\n",
        saved(ROWS, lineterminator="\r"),
        "My trace\n\n" + saved(ROWS, delimiter=";"),
        saved([row[::-1] for row in ROWS], HEADINGS[::-1], delimiter="\t"),
        saved(sorted(ROWS, key=lambda row: -row[5])),
        saved([[row[0], hex(row[1]), *row[2:5], f"{row[5]}.0", *row[6:]] for row in ROWS]),
        saved(ROWS[1:], [name.lower() for name in HEADINGS]),
        saved(OTHER + ROWS),
    ],
)
def test_ways_of_saving_give_the_same(text):
    assert traced(text)[0] == {11: 200}


def test_dispatches_add_up():
    assert traced(saved(ROWS) + saved(ROWS))[0] == {11: 400}
    assert traced(saved(ROWS + [[2, *row[1:]] for row in ROWS]))[0] == {11: 400}


def test_twin_kernel_does_not_add_to_the_one_that_is_named():
    twin = [[1, row[1] + 256, row[2].replace("; k", "; twin"), *row[3:]] for row in ROWS]
    assert traced(saved(twin + ROWS))[0] == {11: 200}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "t.csv:1: this is not the stats_*.csv of a thread trace: it is empty"),
        ("Name,Calls\nk,1\n", "t.csv:1: this is not the stats_*.csv of a thread trace: no row has"),
        (saved([]), "t.csv: no instruction ran"),
        (saved(ROWS).replace("Vaddr", "Place"), "t.csv:1: the column Vaddr is missing"),
        (saved(ROWS).replace(",200,", ",1.200,"), "t.csv:6: Stall must be a whole number in plain digits"),
        (saved(ROWS).replace(",4,0,26,", ""), "t.csv:9: this row has 4 of the 8 columns"),
        (saved(ROWS).replace('"', ""), "t.csv:2: this row has more than the 8 columns"),
    ],
)
def test_bad_file_is_refused_with_line_and_cause(text, message):
    with pytest.raises(InputError) as raised:
        read_trace(text.encode(), "t.csv")
    assert str(raised.value).startswith(message)


def test_instruction_added_since_the_trace_is_a_difference():
    stalls, (match,) = traced(saved(ROWS), SOURCE.replace(".Lend:\n", ".Lend:\nv_mov_b32 v5, 0\n"))
    assert stalls == {11: 200} and [each.row.line for each in match.differences] == [9]


def test_row_that_never_ran_does_not_take_the_place_of_its_twin():
    stalls, (match,) = traced(saved(ROWS), SOURCE.replace(f"{STEP}s_branch .Lend\n", "s_endpgm\n", 1))
    assert (stalls, match.found) == ({8: 200}, match.executed)


@pytest.mark.parametrize(
    ("mcpu", "barrier", "figures"),
    [
        ("gfx942", "s_barrier", [8, 416, 400]),
        ("gfx1100", "s_barrier", [4, 404, 0]),
        ("gfx1150", "s_barrier", [4, 404, 60]),
        ("gfx1201", "s_barrier_wait 0xffff", [4, 404, 0]),
    ],
)
def test_barrier_has_its_whole_stall_for_each_execution(mcpu, barrier, figures):
    explanation = explain(f"k:\n{barrier}\ns_endpgm\n", mcpu)
    rows = [[1, 0, barrier, *figures, 0, ""], [1, 4, "s_endpgm", 4, 16, 0, 0, ""]]
    attach_trace(explanation, read_trace(saved(rows).encode(), "t.csv"))
    assert [(each.hits, each.each) for each in explanation.measured.values()] == [(4, 100), (4, 0)]


class TestCommand:
    @pytest.fixture(autouse=True)
    def _files(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        Path("k.s").write_text(SOURCE)

    def explain(self, rows, file="k.s"):
        Path("t.csv").write_text(saved(rows))
        return run("explain", file, "--mcpu", "gfx1100", "--trace", "t.csv")

    def test_measured_stall_stands_beside_the_estimate(self):
        status, out, err = self.explain(ROWS)
        assert status == 0 and "t.csv" not in err
        assert out.count("measured stall: none, since the trace has no hit here") == 1
        assert "measured stall: 50 cycles a hit over 4 hits, 80% of the kernel's time" in out
        assert out.partition("beside the estimate\n")[2].splitlines()[1].split()[:3] == ["50", "80.0%", "64"]

    def test_changed_count_is_said(self):
        _, out, err = self.explain(
            [[*row[:2], row[2].replace(WAIT, "s_waitcnt vmcnt(1)"), *row[3:]] for row in ROWS]
        )
        assert "t.csv:6: warning: the trace is of another version of k: they differ in 1 place" in err
        assert "when it was s_waitcnt vmcnt(1)" in out

    def test_different_kernel_is_refused(self):
        status, out, err = self.explain(OTHER)
        assert (status, out) == (2, "")
        assert err.startswith(
            "t.csv:3: error: the trace is of a different kernel: for other, only 0 of the 6"
        )

    @needs("llvm-mc", "llvm-objdump")
    def test_code_object(self):
        Path("k.o").write_bytes(llvm_mc(SOURCE, "gfx1100", "-filetype=obj").stdout)
        status, out, _ = self.explain(ROWS, "k.o")
        assert status == 0
        assert "k.o:k+0x20" in out.partition("beside the estimate\n")[2].splitlines()[1]
