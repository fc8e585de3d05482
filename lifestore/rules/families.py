"""The families of rules that lifestore recognises but does not run."""

import re

_FAMILIES = {
    "a Generations rule": (
        r"(?:[bs0-9][^/]*)?/[^/|]*/[cg]?[0-9]+[vh]?|g[0-9]+b.*|b[0-9].*s.*g[0-9]+"
        r"|map(?:.{6}|.{22}|.{86})(?:==)?/[0-9]+"
    ),
    "a weighted rule": r"r[0-9]+,c[0-9]+,.*,nw.*",
    "a Larger than Life rule": r"r[0-9]+,c[0-9]+,.*|[0-9]+(?:,[0-9]+){4}|r[0-9]+b[0-9].*",
    "a triangular rule": r"b[0-9xyz]*/?s[0-9xyz]*l[eiov]?",
    "an alternating rule": r".*/.*\|.*/.*",
    "a von Neumann constructor rule": r"jvn29|nobili32|hutton32",
    "a Margolus rule": r"m[0-9]+(?:,[0-9]+){15}|ms,d.*",
    "a partitioned rule": r"2pca4,.*",
    "a multi-state rule": r".*(?:history|super|investigator)|wireworld",
}


def family_of(text: str) -> str | None:
    return next((name for name, spelling in _FAMILIES.items() if re.fullmatch(spelling, text.lower())), None)
