"""Metadata to and from comment lines."""

import re

from lifestore.state import SOURCE_LABEL, Metadata

LONGEST_LINE = 2000
"""In characters. Golly takes the end of a line of 10,000 bytes for the start of another."""

_LINK = re.compile(r"(?:https?://|www\.)[^\s<>\"]*[^\s<>\".,;:!?']", re.IGNORECASE)
_LABELLED = re.compile(rf"(name|author|{SOURCE_LABEL}):\s*(\S.*)", re.IGNORECASE)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")


def gather_metadata(lines: list[str]) -> Metadata:
    """`Name:` and `Author:` lines fill those fields once. A line that is only a link is no comment."""
    fields: dict[str, str] = {}
    comments, links, sources = [], [], []
    for line in map(str.strip, lines):
        labelled = _LABELLED.fullmatch(line)
        if labelled and labelled[1] == SOURCE_LABEL:
            sources.append(labelled[2])
        elif labelled and labelled[1].lower() in {"name", "author"} - fields.keys():
            fields[labelled[1].lower()] = labelled[2]
        elif line:
            found = [_without_closing_bracket(link) for link in _LINK.findall(line)]
            links += found
            if found != [line]:
                comments.append(line)
    return Metadata(
        fields.get("name", ""),
        fields.get("author", ""),
        tuple(comments),
        tuple(dict.fromkeys(links)),
        tuple(dict.fromkeys(sources)),
    )


def _without_closing_bracket(link: str) -> str:
    is_bracketed = link.endswith(")") and link.count(")") > link.count("(")
    return link[:-1].rstrip(".") if is_bracketed else link


def comment_lines(metadata: Metadata, *, title: str, author: str, comment: str) -> list[str]:
    """Lines that start with a format's three markers. No text can break out of its line."""
    quoted = set(gather_metadata(list(metadata.comments)).links) - set(metadata.comments)
    texts = [
        (title, metadata.title),
        (author, metadata.author),
        *((comment, text) for text in metadata.comments),
        *((comment, link) for link in metadata.links if link not in quoted),
        *((comment, f"{SOURCE_LABEL}: {path}") for path in metadata.sources),
    ]
    lines = []
    for marker, text in texts:
        for line in text.splitlines():
            line = _CONTROLS.sub(" ", line)
            for start in range(0, len(line), LONGEST_LINE):
                lines.append(f"{marker} {line[start : start + LONGEST_LINE]}")
                marker = comment
    return lines
