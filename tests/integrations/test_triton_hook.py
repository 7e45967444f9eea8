"""The stage hook, with the real Triton compiling for a GPU that need not be there."""

import pytest

from gcnasm_wait import check
from gcnasm_wait.integrations.triton import WaitError, WaitWarning, install

triton = pytest.importorskip("triton", reason="needs Triton")
tl = triton.language


@triton.jit
def hidden_load(data):
    address = data + tl.arange(0, 64)
    value = tl.inline_asm_elementwise(
        "global_load_dword $0, $1, off", "=v,v", [address], dtype=tl.int32, is_pure=False, pack=1
    )
    tl.store(address, value + 1)


@triton.jit
def plain_load(data):
    address = data + tl.arange(0, 64)
    tl.store(address, tl.load(address) + 1)


def build(kernel, arch="gfx942"):
    source = triton.compiler.ASTSource(kernel, {"data": "*i32"})
    return triton.compile(source, target=triton.backends.compiler.GPUTarget("hip", arch, 64)).asm


def hook():
    return triton.knobs.runtime.add_stages_inspection_hook


@pytest.fixture(autouse=True)
def _fresh_triton(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(triton.knobs.runtime, "add_stages_inspection_hook", None)


@pytest.mark.parametrize("arch", ["gfx942", "gfx950"])
def test_repair_reaches_the_binary_past_a_cached_kernel(arch):
    before = build(hidden_load, arch)
    install()
    after = build(hidden_load, arch)
    assert [finding.code for finding in check(before["amdgcn"]).findings] == ["missing-wait"]
    assert check(after["amdgcn"]).ok
    wait_for_vmcnt_0 = (0xBF8C0F70).to_bytes(4, "little")
    assert after["hsaco"].count(wait_for_vmcnt_0) == before["hsaco"].count(wait_for_vmcnt_0) + 1


def test_safe_kernel_keeps_its_binary():
    before = build(plain_load)
    install()
    assert build(plain_load)["hsaco"] == before["hsaco"]


def test_each_mode_has_its_own_cache_entry():
    install()
    repaired = build(hidden_load)["amdgcn"]
    install(force_zero=True)
    assert build(hidden_load)["amdgcn"].count("s_waitcnt") > repaired.count("s_waitcnt")
    install(check=True, warn_only=True)
    with pytest.warns(WaitWarning, match="missing-wait"):
        assert not check(build(hidden_load)["amdgcn"]).ok
    install(check=True)
    with pytest.raises(WaitError, match=r"hidden_load\.amdgcn:\d+: error\[missing-wait\]"):
        build(hidden_load)


def test_earlier_hook_runs_first_and_stays_in_the_keys():
    version = "one"

    def strip_waits(backend=None, stages=None, options=None, language=None, capability=None):
        if stages is None:
            return version, version
        emit = stages["amdgcn"]
        stages["amdgcn"] = lambda *args: emit(*args).replace("s_waitcnt", f"; {version} removed")

    triton.knobs.runtime.add_stages_inspection_hook = strip_waits
    install()
    keys = hook()()
    text = build(plain_load)["amdgcn"]
    assert "; one removed" in text
    assert check(text).ok
    install()
    assert hook()() == keys, "a second call must not stack"
    version = "two"
    assert all(new != old for new, old in zip(hook()(), keys, strict=True))


def test_other_vendors_stages_are_left():
    install()
    stages = {"ptx": str}
    hook()(None, stages, None, None, 90)
    assert stages == {"ptx": str}


def test_misspelt_option_fails_at_once():
    with pytest.raises(TypeError, match="prunee"):
        install(prunee=True)
    assert hook() is None
