"""`install`, with the real Triton compiling for a GPU that need not be there."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import needs

from gcnasm_wait import check
from gcnasm_wait.integrations.triton import WaitError, WaitWarning, install

triton = pytest.importorskip("triton", reason="needs Triton")
tl = triton.language
amd = pytest.importorskip("triton.backends.amd.compiler", reason="needs Triton with its AMD back end")

GFX942 = triton.backends.compiler.GPUTarget("hip", "gfx942", 64)
WAIT_FOR_VMCNT_0 = (0xBF8C0F70).to_bytes(4, "little")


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


@triton.jit
def at_address(number):
    hidden_load(number.to(tl.int64).to(tl.pointer_type(tl.int32)))


def build(kernel, arch="gfx942"):
    source = triton.compiler.ASTSource(kernel, {"data": "*i32"})
    target = triton.backends.compiler.GPUTarget("hip", arch, 64)
    return triton.compile(source, target=target).asm


def without_waits(text):
    return re.sub(r".*s_waitcnt vmcnt.*\n", "", text)


@pytest.fixture(autouse=True)
def _fresh_triton(tmp_path, monkeypatch):
    """Give each test empty caches, and take out whatever it installs."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(triton.knobs.runtime, "add_stages_inspection_hook", None)
    for owner in amd.HIPBackend, triton.runtime.jit, triton.compiler.compiler:
        for name in {"add_stages", "hash", "compute_cache_key", "parse"} & vars(owner).keys():
            monkeypatch.setattr(owner, name, getattr(owner, name))


@pytest.fixture
def override(monkeypatch):
    """Write a file for `TRITON_KERNEL_OVERRIDE` to find, and switch that on."""

    def write(kernel, stage, contents):
        monkeypatch.setenv("TRITON_OVERRIDE_DIR", str(Path("edited").absolute()))
        monkeypatch.setenv("TRITON_KERNEL_OVERRIDE", "1")
        source = triton.compiler.ASTSource(kernel, {"data": "*i32"})
        folder = Path(triton.runtime.cache.get_override_manager(source.hash()).cache_dir)
        folder.mkdir(parents=True, exist_ok=True)
        data = contents if isinstance(contents, bytes) else contents.encode()
        (folder / f"{kernel.__name__}.{stage}").write_bytes(data)

    return write


@pytest.mark.parametrize("arch", ["gfx942", "gfx950"])
def test_repair_reaches_the_binary_past_a_cached_kernel(arch):
    before = build(hidden_load, arch)
    install()
    after = build(hidden_load, arch)
    assert [finding.code for finding in check(before["amdgcn"]).findings] == ["missing-wait"]
    assert check(after["amdgcn"]).ok
    assert after["hsaco"].count(WAIT_FOR_VMCNT_0) == before["hsaco"].count(WAIT_FOR_VMCNT_0) + 1


def test_repair_reaches_a_kernel_that_is_cached_in_memory(monkeypatch):
    device = SimpleNamespace(
        get_current_device=lambda: 0, get_current_stream=lambda _: 0, get_current_target=lambda: GFX942
    )
    monkeypatch.setattr(triton.runtime.driver, "_active", device)
    before = at_address.warmup(4096, grid=(1,))
    assert at_address.warmup(4096, grid=(1,)) is before
    install()
    after = at_address.warmup(4096, grid=(1,))
    assert (check(before.asm["amdgcn"]).ok, check(after.asm["amdgcn"]).ok) == (False, True)
    assert at_address.warmup(4096, grid=(1,)) is after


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


def test_overriding_assembly_is_checked_and_repaired(override):
    original = build(plain_load)
    override(plain_load, "amdgcn", without_waits(original["amdgcn"]))
    install(check=True)
    with pytest.raises(WaitError, match=r"edited/\w+/plain_load\.amdgcn:\d+: error\[missing-wait\]"):
        build(plain_load)
    install()
    repaired = build(plain_load)
    assert check(repaired["amdgcn"]).ok
    assert repaired["hsaco"].count(WAIT_FOR_VMCNT_0) == original["hsaco"].count(WAIT_FOR_VMCNT_0) == 1


def test_override_that_mends_a_kernel_passes(override):
    install()
    mended = build(hidden_load)
    override(hidden_load, "amdgcn", mended["amdgcn"])
    install(check=True)
    assert build(hidden_load)["hsaco"] == mended["hsaco"]


@needs("llvm-mc", "llvm-objdump")
def test_overriding_binary_is_checked(override):
    s_nop = (0xBF800000).to_bytes(4, "little")
    override(plain_load, "hsaco", build(plain_load)["hsaco"].replace(WAIT_FOR_VMCNT_0, s_nop))
    install()
    with pytest.raises(WaitError, match=r"plain_load\.hsaco:plain_load\+0x\w+: error\[missing-wait\]"):
        build(plain_load)


def test_ir_override_is_repaired():
    Path("edited.amdgcn").write_text("; by hand\n" + without_waits(build(plain_load)["amdgcn"]))

    def name_the_file(backend=None, stages=None, options=None, *rest):
        """Triton reads `ir_override` from the metadata, where only its NVIDIA options put it."""
        if stages is not None:
            vars(options)["ir_override"] = "edited.amdgcn"
            lower = stages["llir"]
            stages["llir"] = lambda source, metadata: (
                metadata.update(vars(options)) or lower(source, metadata)
            )
        return "", ""

    triton.knobs.runtime.add_stages_inspection_hook = name_the_file
    install()
    text = build(plain_load)["amdgcn"]
    assert text.startswith("; by hand")
    assert check(text).ok


def test_compile_that_begins_with_assembly_is_checked():
    text = without_waits(build(plain_load)["amdgcn"])
    source = triton.compiler.ASTSource(plain_load, {"data": "*i32"})
    source.ext, source.make_ir = "hsaco", lambda *_: text
    install(check=True)
    with pytest.raises(WaitError, match="missing-wait"):
        triton.compile(source, target=GFX942)


def test_hook_that_is_set_later_runs_ahead_of_the_filter():
    def strip_waits(backend=None, stages=None, *rest):
        if stages is not None:
            emit = stages["amdgcn"]
            stages["amdgcn"] = lambda *args: emit(*args).replace("s_waitcnt", "; removed")
        return "", ""

    install()
    triton.knobs.runtime.add_stages_inspection_hook = strip_waits
    text = build(plain_load)["amdgcn"]
    assert "; removed" in text
    assert check(text).ok


def test_advice_names_keywords_that_work(override):
    clause = "global_load_dword v1, v0, s[0:1]\n\tglobal_load_dword v0, v2, s[0:1]\n\ts_endpgm"
    override(plain_load, "amdgcn", build(plain_load)["amdgcn"].replace("s_endpgm", "s_nop 7\n\t" + clause))
    install(check=True, strict=True)
    with pytest.raises(WaitError, match='mcpu="gfx942:xnack-" clears this finding'):
        build(plain_load)
    install(check=True, strict=True, mcpu="gfx942:xnack-")
    assert "s_nop 7" in build(plain_load)["amdgcn"]


@pytest.mark.parametrize("version", ["3.5.1", "3.10.0", "4.0.0+rocm"])
def test_unsupported_version_is_an_error(version, monkeypatch):
    monkeypatch.setattr(triton, "__version__", version)
    with pytest.raises(RuntimeError, match=re.escape(f"supports Triton 3.6 to 3.9, not {version}")):
        install()


def test_misspelt_option_fails_at_once():
    with pytest.raises(TypeError, match="prunee"):
        install(prunee=True)
