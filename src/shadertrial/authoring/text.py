"""The text of a test, in the style of offload-test-suite's."""

import re
from collections.abc import Sequence
from typing import BinaryIO

from shadertrial.authoring.model import Shader
from shadertrial.pipeline.model import Stage
from shadertrial.writing import OutputFormat, content_digest

_SIGNATURE = "# Written by `shadertrial new` ({})."
_SIGNED = re.compile(rb"# Written by `shadertrial new` \((\w+)\)\.\r?\n")
_LIT_KEYWORD = re.compile(r"(RUN|REQUIRES|UNSUPPORTED|XFAIL|DEFINE|ALLOW_RETRIES)(?=:)|END(?=\.)")
_SEPARATOR = re.compile(r"(?m)^(?=(?:.|//)--- )")


def test_text(shader: Shader, pipeline: str = "", comments: Sequence[str] = (), conditions: Sequence[str] = ()) -> str:
    """`conditions` are lit's directives, such as `REQUIRES: Half`. Without a pipeline the test can only be built."""
    if shader.stage is Stage.COMPUTE:
        stages = [("source.hlsl", shader.code, "%t.o", _arguments(shader))]
    else:
        flags = [each for each in shader.flags if each == "-enable-16bit-types" or each.startswith("-fvk-use-")]
        stages = [
            ("vertex.hlsl", shader.vertex_code, "%t-vertex.o", ["-T", f"vs_6_{shader.minor}", *flags]),
            ("pixel.hlsl", shader.code, "%t-pixel.o", _arguments(shader)),
        ]
        stages = stages if shader.vertex_code else stages[1:]
    sources = [*shader.headers.items(), *((name, code) for name, code, _, _ in stages)]
    parts = [f"#--- {name}\n{_inert(code)}\n" for name, code in sources]
    commands = [
        "split-file %s %t",
        *(f"%dxc_target {' '.join(arguments)} -Fo {output} %t/{name}" for name, _, output, arguments in stages),
        f"%offloader %t/pipeline.yaml {' '.join(output for _, _, output, _ in stages)}",
    ]
    head = "".join(f"# {_inert(each)}\n" for each in comments)
    tail = "".join(f"# {each}\n" for each in (*conditions, *(f"RUN: {each}" for each in commands)))
    body = f"{head}\n{''.join(parts)}#--- pipeline.yaml\n{pipeline}#--- end\n\n{tail}"
    return f"{_SIGNATURE.format(content_digest(body.encode()))}\n{body}"


def _arguments(shader: Shader) -> list[str]:
    return ["-T", shader.profile, *(() if shader.entry == "main" else ("-E", shader.entry)), *shader.flags]


def _inert(text: str) -> str:
    """lit obeys its keywords anywhere in a file, and `split-file` its separators. A space makes plain text of them."""
    return _SEPARATOR.sub("   ", _LIT_KEYWORD.sub(r"\g<0> ", text))


def _is_unedited(file: BinaryIO) -> bool:
    signed = _SIGNED.fullmatch(file.readline(100))
    return bool(signed and signed[1].decode() == content_digest(file.read()))


WRITTEN_TEST = OutputFormat("a test as `new` wrote it", _is_unedited)
"""Once its author has edited a test, it is no longer replaced."""
