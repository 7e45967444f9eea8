"""The statistics that rocprof's thread trace writes for each instruction, as `stats_*.csv`.

    "CodeObj","Vaddr","Instruction","Hitcount","Latency","Stall","Idle","Source"
    1,5632,"; scale",0,0,0,0,"scale()"
    1,5632,"s_barrier",8,380,364,2564,"scale.cpp:12"

Cycles are sums over all hits. A row whose instruction is a comment names the kernel that begins there.
Source: "Using thread trace" in the documentation of ROCprofiler-SDK.
"""

import csv
import io
import re
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from gcnasm_wait import textio
from gcnasm_wait.results import InputError

#: The headings that each column may have. rocprofv2 wrote `Addr` and `Cycles`, and no stall.
_COLUMNS: Final = {
    "codeobj": "CodeObj", "codeobject": "CodeObj", "vaddr": "Vaddr", "addr": "Vaddr", "address": "Vaddr",
    "instruction": "Instruction", "hitcount": "Hitcount", "hits": "Hitcount",
    "latency": "Latency", "cycles": "Latency", "stall": "Stall", "idle": "Idle",
}  # fmt: skip
_NEEDED: Final = ("Vaddr", "Instruction", "Hitcount", "Latency")
_PLACES: Final = ("CodeObj", "Vaddr")
#: A spreadsheet may add `.0`. `1.000` and `1,000` mean different things in different countries.
_NUMBER: Final = re.compile(r"0[xX]([0-9a-fA-F]{1,16})|([0-9]{1,20})(?:[.,]00?)?")
#: How many rows of titles may stand above the headings.
_MOST_TITLES: Final = 20


class Row(NamedTuple):
    line: int
    address: int
    text: str
    hits: int
    #: The stall and the time of issue together.
    latency: int
    #: None if the file has no such column.
    stall: int | None
    idle: int


@dataclass
class TracedKernel:
    #: Empty if no row names it.
    name: str
    rows: list[Row] = field(default_factory=list)


class Trace(NamedTuple):
    file: str
    kernels: list[TracedKernel]


def read_trace(data: bytes, file: str) -> Trace:
    """Raises InputError. The rows may come in any order, as they do once a spreadsheet has sorted them."""
    text = textio.decode(data)[0].removeprefix("\ufeff")
    delimiter = next((each for each in ",;\t|" if _has_headings(text, each)), "")
    if not delimiter:
        what = "it is empty" if not text.strip() else "no row has the headings Instruction and Hitcount"
        raise InputError(f"this is not the stats_*.csv of a thread trace: {what}", file, 1)
    by_object: dict[int, list[Row]] = {}
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    headings: list[str] = []
    line = 1
    try:
        for cells in reader:
            named = _headings(cells) if not headings or not any(map(str.isdigit, cells)) else []
            if named:
                headings = _checked(named, file, line)
            elif headings and any(cell.strip() for cell in cells):
                code_object, row = _row(headings, cells, file, line)
                by_object.setdefault(code_object, []).append(row)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"this row cannot be read: {error}", file, line) from None
    kernels = [kernel for rows in by_object.values() for kernel in _kernels(rows)]
    if not kernels:
        raise InputError("no instruction ran in this trace; no wave may have reached the traced CU", file)
    return Trace(file, kernels)


def _headings(cells: list[str]) -> list[str]:
    """Nothing, unless this is the row of headings."""
    names = [_COLUMNS.get(re.sub("[^a-z]", "", cell.lower()), "") for cell in cells]
    return names if "Instruction" in names and "Hitcount" in names else []


def _has_headings(text: str, delimiter: str) -> bool:
    lines = [line for line in text[:100_000].splitlines() if line.strip()][:_MOST_TITLES]
    return any(_headings(line.split(delimiter)) for line in lines)


def _checked(headings: list[str], file: str, line: int) -> list[str]:
    for name in _NEEDED:
        if name not in headings:
            raise InputError(f"the column {name} is missing", file, line)
    for name in filter(None, headings):
        if headings.count(name) > 1:
            raise InputError(f"there are two columns for {name}", file, line)
    return headings


def _row(headings: list[str], cells: list[str], file: str, line: int) -> tuple[int, Row]:
    values = {name: cell.strip() for name, cell in zip(headings, cells, strict=False) if name}
    if len(values) < len(list(filter(None, headings))):
        raise InputError(f"this row has {len(cells)} of the {len(headings)} columns", file, line)
    if any(cell.strip() for cell in cells[len(headings) :]):
        message = f"this row has more than the {len(headings)} columns: a cell with a comma needs quotes"
        raise InputError(message, file, line)
    text = " ".join(values["Instruction"].split())
    if not text:
        raise InputError("this row has no instruction", file, line)
    numbers: dict[str, int] = {}
    for name in _PLACES if text[0] == ";" else (*_PLACES, "Hitcount", "Latency", "Stall", "Idle"):
        if name not in values:
            continue
        number = _NUMBER.fullmatch(values[name])
        if number is None:
            message = f"{name} must be a whole number in plain digits, not '{values[name]}'"
            raise InputError(message, file, line)
        numbers[name] = int(number[1], 16) if number[1] else int(number[2])
    hits, latency = numbers.get("Hitcount", 0), numbers.get("Latency", 0)
    row = Row(line, numbers["Vaddr"], text, hits, latency, numbers.get("Stall"), numbers.get("Idle", 0))
    return numbers.get("CodeObj", 0), row


def _kernels(rows: list[Row]) -> list[TracedKernel]:
    """Those of one code object that ran. Rows at one address, as from two dispatches, are added up."""
    kernels = [TracedKernel("")]
    for row in sorted(rows, key=lambda row: (row.address, row.text[0] != ";")):
        own = kernels[-1].rows
        if row.text[0] == ";":
            kernels.append(TracedKernel(row.text[1:].strip().removesuffix(".kd")))
        elif own and (own[-1].address, own[-1].text) == (row.address, row.text):
            old = own[-1]
            own[-1] = old._replace(
                hits=old.hits + row.hits,
                latency=old.latency + row.latency,
                stall=None if row.stall is None else (old.stall or 0) + row.stall,
                idle=old.idle + row.idle,
            )
        else:
            own.append(row)
    return [kernel for kernel in kernels if any(row.hits for row in kernel.rows)]
