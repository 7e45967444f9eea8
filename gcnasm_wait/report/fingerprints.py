"""What makes two findings the same one, though lines have moved. Baselines store this, so it is fixed.

A fingerprint leaves out the file, the line and the message, whose wording and distances may change.
"""

import hashlib
import re
from typing import Final

from gcnasm_wait.results import Finding

#: Compilers renumber these, and a code object has offsets in them.
_LOCAL_LABEL: Final = re.compile(r"(?<![\w.$])\.L[\w.$]+")


def fingerprint(finding: Finding) -> str:
    """With its counters in it, a line that comes to lack a second wait is another finding."""
    text = re.sub(r"[\s,]", "", _LOCAL_LABEL.sub(".L", finding.text))
    parts = [finding.code, finding.rule or "", finding.severity, finding.function, text, *finding.counters]
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:16]
