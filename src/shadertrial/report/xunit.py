"""lit's `--xunit-xml-output`: one `testsuite` for each configuration."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from shadertrial.records import Status
from shadertrial.report.home_paths import without_home
from shadertrial.report.lit_log import described_inputs, described_run
from shadertrial.report.text import printable
from shadertrial.results.digests import DIGESTS_PROPERTY, RUN_PROPERTY
from shadertrial.results.local_run import RunReport
from shadertrial.writing import OutputFormat, write_output

_START = re.compile(rb"<\?xml version='1.0' encoding='UTF-8'\?>\s+<testsuites time=")

XUNIT = OutputFormat("an earlier output of --xunit-xml-output", lambda file: bool(_START.match(file.read(100))))


def write_xunit(path: Path, report: RunReport, bodies: Mapping[tuple[str, str], str]) -> None:
    """`bodies` has the log of each unexpected result, by configuration and test."""
    root = Element("testsuites", time=f"{report.seconds:.2f}")
    for column in report.columns:
        name = printable(column.run.configuration.name.replace(".", "-"))
        statuses = [result.status for result in column.results]
        suite = SubElement(
            root,
            "testsuite",
            name=name,
            tests=str(len(statuses)),
            failures=str(sum(status.unexpected for status in statuses)),
            skipped=str(statuses.count(Status.UNSUPPORTED)),
            time=f"{sum(result.seconds for result in column.results):.2f}",
        )
        properties = SubElement(suite, "properties")
        SubElement(properties, "property", name=RUN_PROPERTY, value=printable(described_run(column.run)))
        for part in described_inputs(column):
            SubElement(properties, "property", name=DIGESTS_PROPERTY, value=printable(part))
        for result in column.results:
            folder, file = posixpath.split(printable(result.test))
            classname = f"{name}.{folder.replace('.', '_') or name}"
            case = SubElement(suite, "testcase", classname=classname, name=file, time=f"{result.seconds:.2f}")
            if result.status.unexpected:
                body = bodies.get((result.configuration, result.test), "")
                SubElement(case, "failure").text = without_home(printable(body))
            elif result.status is Status.UNSUPPORTED:
                SubElement(case, "skipped", message=without_home(printable(result.reason)))
    indent(root)
    write_output(path, tostring(root, encoding="UTF-8", xml_declaration=True), XUNIT)
