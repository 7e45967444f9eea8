"""Advice for those who give options elsewhere than on the command line.

Every message names an option by its flag, as in "use --macros strongest". The flags and their values
are found here by the list of options, so a new message or option needs nothing more.
"""

import re
from typing import Final

from gcnasm_wait.options import OFFERS

_FIELDS: Final = {
    flag: name for name, offer in OFFERS.items() for flag in re.findall(r"(?<!/)--[\w-]+", offer.names)
}
_VALUE: Final = "|".join([r"gfx[\w:+-]+", *(choice for offer in OFFERS.values() for choice in offer.choices)])
# A flag and perhaps the values to choose from, as in "--lds-dma wait or trust".
_MENTION: Final = rf"(?<=[ (])({'|'.join(_FIELDS)})(?![\w-])(?: ((?:{_VALUE})(?: or (?:{_VALUE}))*)(?!\w))?"


def with_keywords(messages: str) -> str:
    """Turn `--flat global` into `flat="global"`, and `--expand` into `expand=True`."""

    def keyword(mention: re.Match[str]) -> str:
        name = _FIELDS[mention[1]]
        if mention[2]:
            return f"{name}=" + " or ".join(f'"{value}"' for value in mention[2].split(" or "))
        return f"{name}=True" if OFFERS[name].kind is bool else name

    return re.sub(_MENTION, keyword, messages)


def with_variable(messages: str, variable: str) -> str:
    """Turn `--flat global` into `--flat global in VARIABLE`."""
    return re.sub(_MENTION, rf"\g<0> in {variable}", messages)
