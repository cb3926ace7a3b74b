"""The built-in tools that check a test's output. Each is imported by the first worker that needs it."""

from importlib import import_module

from shadertrial.records import Completed, Invocation

TEXT_TOOLS = {
    "FileCheck": "shadertrial.suite.filecheck",
    "imgdiff": "shadertrial.pipeline.imgdiff",
    "obj2yaml": "shadertrial.shaders.obj2yaml",
}


def load_text_tool(name: str) -> None:
    import_module(TEXT_TOOLS[name])


def run_text_tool(name: str, invocation: Invocation) -> Completed:
    completed: Completed = import_module(TEXT_TOOLS[name]).main(invocation)
    return completed
