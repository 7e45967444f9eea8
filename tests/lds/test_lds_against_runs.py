"""Verdicts on random kernels, against a judge that runs every wave on many arguments."""

import random
import re
from collections import Counter

from lds_programs import ARGUMENTS, assembly, races, statements
from lds_support import judged, kernel, with_waits

from gcnasm_wait import check, fix
from gcnasm_wait.edit.editor import applied


def test_no_proof_is_false_and_every_witness_races():
    statuses = Counter()
    for seed in range(304, 319):
        tree = statements(random.Random(seed))
        text = kernel(assembly(tree), 192)
        function, verdict = judged(text)
        statuses[verdict and verdict.status] += 1
        if verdict and verdict.status == "proved":
            assert not any(races(tree, a, b) for a, b in ARGUMENTS), seed
        for race in verdict.races if verdict else ():
            a, b = race.inputs.get(0, 0), race.inputs.get(4, 0)
            assert max(a, b) > 12 or race.code in races(tree, a, b), seed
        if verdict and verdict.races and not verdict.graph.clashes and verdict.graph.trips is None:
            cured = with_waits(text, function, verdict.graph.missing(function))
            assert judged(cured)[1].status == "proved", seed
    assert min(statuses["proved"], statuses["racy"]) >= 2


def test_repairs_leave_no_curable_race_and_are_what_check_offers():
    cured = 0
    for seed in 303, 304, 310, 314:
        text = re.sub(r"s_waitcnt.*\n", "", kernel(assembly(statements(random.Random(seed))), 192))
        found, fixed = check(text, mcpu="gfx942").findings, fix(text, mcpu="gfx942")
        cured += any(finding.code == "lds-race" for finding in found)
        assert applied(text, sorted({edit for finding in found for edit in finding.edits})) == fixed.text, (
            seed
        )
        left = check(fixed.text, mcpu="gfx942")
        assert {each.code for each in left.findings if each.severity == "error"} <= {"missing-barrier"}, seed
        assert left.lds == fixed.lds, seed
        assert not fix(fixed.text, mcpu="gfx942").changed, seed
    assert cured
