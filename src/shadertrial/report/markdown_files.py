"""Bug reports and job summaries as files."""

import re
from pathlib import Path
from typing import BinaryIO

from shadertrial.writing import OutputFormat, append_output, content_digest, write_output

_MOST_BYTES = 16 << 20
_SEAL = re.compile(rb"\r?\n<!-- shadertrial report (\w+) -->\r?\n")
_REPORT_START = re.compile(rb"# .+\n\r?\n`.+ fails on (?s:.*)\n## Results\r?\n")
_TEST_OR_LOG = re.compile(rb"^(?:#|//) ?RUN:|^(?:\S+Z )?[A-Z]+: .+ :: ", re.MULTILINE)


def _is_unedited_report(file: BinaryIO) -> bool:
    """Whether a report still matches its digest. One from standard output has none, and is known by its form."""
    content = file.read(_MOST_BYTES)
    if seal := _SEAL.search(content):
        return seal.end() == len(content) and seal[1].decode() == content_digest(content[: seal.start()])
    return bool(_REPORT_START.match(content))


def _is_prose(file: BinaryIO) -> bool:
    """Whether a file could be a job's summary. Any step may have written it, so only data, tests and logs are not."""
    content = file.read(_MOST_BYTES)
    is_data = b"\0" in content or content.startswith((b"{", b"<?xml"))
    return not is_data and (Path(file.name).suffix == ".md" or b"```" in content or not _TEST_OR_LOG.search(content))


REPORT = OutputFormat("an unedited report of `shadertrial report`", _is_unedited_report)
SUMMARY = OutputFormat("Markdown", _is_prose)


def write_report(path: Path, markdown: str) -> None:
    """A last, invisible line has the digest of the rest, which tells later whether someone has edited the report."""
    content = markdown.encode()
    write_output(path, content + f"\n<!-- shadertrial report {content_digest(content)} -->\n".encode(), REPORT)


def append_summary(path: Path, markdown: str) -> None:
    append_output(path, markdown.encode(), SUMMARY)
