import re

import pytest
import support
from encodings_support import REPRESENTATIVES

import gcnasm_wait
from gcnasm_wait.encodings.families import FAMILIES, Family
from gcnasm_wait.encodings.targets import ALIASES, PROCESSORS, Target, features_of, parse_target

RACE = "s_load_dword s0, s[4:5], 0\ns_mov_b32 s1, s0\ns_endpgm\n"


@support.needs("llvm-mc")
def test_every_processor_of_llvm_is_known_in_both_spellings():
    listing = support.llvm_mc("", "help").stderr.decode()
    names = set(re.findall(r"- Select the (\S+) processor", listing))
    assert len(names) > 60
    for name in names:
        wanted = ALIASES.get(name, name)
        for spelling in (f"amdgcn-amd-amdhsa--{name}", f"amdgpu9.50-amd-amdhsa-unknown-{name}"):
            assert parse_target(spelling).processor == wanted
            result = gcnasm_wait.check(f'.amdgcn_target "{spelling}"\n{RACE}')
            assert [finding.line for finding in result.findings if finding.code == "missing-wait"] == [3]


@support.needs("llvm-mc")
def test_product_names_stand_for_the_processor_that_llvm_takes():
    for alias in (name for name in ALIASES if not name.startswith(("gfx", "generic"))):
        symbols = ", ".join(f".amdgcn.gfx_generation_{part}" for part in ("number", "minor", "stepping"))
        printed = re.findall(r"\.byte\s+(\d+)", support.llvm_mc(f".byte {symbols}\n", alias).stdout.decode())
        assert tuple(map(int, printed)) == parse_target(alias).version


@pytest.mark.parametrize(
    ("text", "processor", "replays"),
    [
        ("amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-", "gfx90a", False),
        ("amdgcn-amd-amdhsa--gfx906+xnack+sram-ecc", "gfx906", True),
        ("amdgpu12.50s-amd-amdhsa-unknown-gfx1250-strict", "gfx1250-strict", True),
        ("gfx940", "gfx942", True),
        ("gfx1154", "gfx1153", False),
    ],
)
def test_features_and_other_names(text, processor, replays):
    target = parse_target(text)
    assert (target.processor, target.replays) == (processor, replays)


@pytest.mark.parametrize(
    ("name", "message"),
    [("gfx1400", "unknown processor"), ("gfx9422", "did you mean gfx942")],
)
def test_other_processors_are_an_error(name, message):
    with pytest.raises(gcnasm_wait.InputError, match=message):
        gcnasm_wait.check(RACE, mcpu=name)


def test_the_tests_cover_every_family():
    assert tuple(Target(name).family for name in REPRESENTATIVES) == FAMILIES


def test_the_page_lists_each_processor_under_its_family():
    rows = (support.ROOT / "docs" / "targets.md").read_text().splitlines()
    for name, family in PROCESSORS.items():
        assert any(
            row.startswith(f"| {family.name} |") and name in re.findall(r"[\w-]+", row) for row in rows
        )


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_a_record_answers_every_question(family):
    assert (family.gcn_hazards is None) != (family.rdna_hazards is None)
    assert all(features_of(family, processor) for processor in family.processors)
    answers = f"{family.features} {family.gcn_hazards or family.rdna_hazards}"
    assert set(re.findall(r"gfx[\w-]+", answers)) <= set(family.processors)
    assert all(2 ** bits.bit_count() - 1 == family.counters[name] for name, bits in family.waitcnt.items())
    assert not Family._field_defaults


@pytest.mark.parametrize(
    ("field", "old", "new", "message"),
    [
        ("features", "-xnack", "", "no answer for xnack"),
        ("rdna_hazards", "+sgpr_read", "", "no answer for sgpr_read"),
        ("features", "-xnack", "-xnack +xnack", "unknown or repeated"),
        ("features", "-xnack", "xnack", "unknown or repeated"),
    ],
)
def test_a_record_that_lacks_an_answer_is_refused(field, old, new, message):
    family = PROCESSORS["gfx1200"]
    with pytest.raises(ValueError, match=message):
        features_of(family._replace(**{field: getattr(family, field).replace(old, new)}), "gfx1200")
