"""Rules that are switched on or off by name."""

import pytest
from hazard_cases import ALL_CASES, DPP, EXPERT, case_id, with_gap
from hazard_support import function_of

from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.hazards import names, stages
from gcnasm_wait.hazards.rulebook import foreign_rules


def broken(function, strict=False):
    return {hazard.rule for hazard in stages.all_missing(function, strict)}


def exempt(function, position, rule):
    old = function.code[position]
    function.code[position] = old.replace(traits=old.traits | names.exemption(rule))


@pytest.mark.parametrize("case", ALL_CASES, ids=case_id)
def test_each_rule_can_be_ignored(case):
    function = function_of(with_gap(case, ""), case.target, case.strict)
    consumers = {
        each.consumer for each in stages.all_missing(function, case.strict) if each.rule == case.rule
    }
    traits = function.traits
    function.traits |= names.choice([], [case.rule])
    assert case.rule not in broken(function, case.strict)
    assert stages.every_hazard(function)

    function.traits = traits
    for position in consumers:
        exempt(function, position, case.rule)
    silenced = stages.silenced(function, case.strict)
    assert consumers and {each[:2] for each in silenced} == {(position, case.rule) for position in consumers}


@pytest.mark.parametrize(
    ("target", "code", "rules"),
    [
        (
            "gfx900",
            f"v_cmpx_eq_u32 vcc, v0, v1; v_mov_b32 v2, 0; {DPP}",
            {"valu-exec-then-dpp", "valu-vgpr-then-dpp"},
        ),
        (
            "gfx1100/64",
            "v_cndmask_b32 v2, v0, v1, s[4:5]; s_mov_b32 s4, 0; v_rcp_f32 v3, v1; v_add_f32 v5, s4, v3",
            {"trans-then-valu", "mask-write-then-read"},
        ),
        (
            "gfx1200",
            f"{EXPERT}; ds_store_b32 v0, v1; v_mov_b32 v2, 0; ds_load_b32 v1, v2",
            {"expert-valu-then-memory", "expert-memory-then-write"},
        ),
    ],
)
def test_an_ignored_rule_hides_no_other_at_its_consumer(target, code, rules):
    for rule in rules:
        function = function_of(code, target)
        exempt(function, code.count(";"), rule)
        assert broken(function) == rules - {rule}
        function = function_of(code, target)
        function.traits |= names.choice([], [rule])
        assert broken(function) == rules - {rule}


@pytest.mark.parametrize(
    ("rule", "target", "code", "fires"),
    [
        (
            "valu-exec-then-vmem",
            "gfx900",
            "v_cmpx_eq_u32 vcc, v0, v1; global_store_dword v[0:1], v2, off",
            True,
        ),
        (
            "valu-sgpr-then-vmem",
            "gfx700",
            "v_readfirstlane_b32 s4, v0; buffer_store_dword v0, off, s[4:7], 0",
            True,
        ),
        # This rule is on by default, and only its strict form looks at a dual pair.
        (
            "trans-source-then-write",
            "gfx1250",
            "v_rcp_f32 v3, v0; v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1, 0",
            False,
        ),
    ],
)
def test_a_strict_rule_can_be_selected(rule, target, code, fires):
    function = function_of(code, target)
    assert not broken(function)
    function.traits |= names.choice([rule, "missing-wait"], [])
    assert broken(function) == ({rule} if fires else set())


def test_a_code_can_be_ignored_but_for_a_selected_rule():
    function = function_of(f"v_cmpx_eq_u32 vcc, v0, v1; v_mov_b32 v2, 0; {DPP}", "gfx900")
    function.traits |= names.choice(["valu-vgpr-then-dpp"], ["hazard"])
    assert broken(function) == {"valu-vgpr-then-dpp"}


def test_the_rules_of_other_processors_are_foreign():
    foreign = foreign_rules(Target("gfx900"))
    assert "mfma-then-factor" in foreign
    assert foreign.isdisjoint({"valu-exec-then-vmem", "smem-replay-group", "half-vcc-then-vccz"})
