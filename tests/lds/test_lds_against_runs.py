"""Verdicts on random kernels, against a judge that runs every wave on many arguments."""

import random
from collections import Counter

from lds_programs import ARGUMENTS, assembly, races, statements
from lds_support import judged, kernel, with_waits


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
