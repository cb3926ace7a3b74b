"""Whether a compiler was built with the back end that an API needs. Without it, every test would fail."""

import time
from collections.abc import Callable, Iterable, Sequence

from shadertrial.compilers.compile import compile_shader
from shadertrial.compilers.find import is_default_dxc
from shadertrial.compilers.model import Compiler
from shadertrial.compilers.stamps import recall, remember
from shadertrial.errors import Error
from shadertrial.records import Api, Completed, Invocation, Kind, Outcome
from shadertrial.runner.pool import WorkerLostError
from shadertrial.runner.processes import TimeBudget
from shadertrial.runner.targets import Target, target_flags
from shadertrial.runner.workers import Workers
from shadertrial.symptoms.machine import MAX_COMPILER_BYTES, missing_back_end

FORMATS = {api: api.module_format for api in (Api.VULKAN, Api.DIRECTX)}

_EMPTY_SHADER = b"[numthreads(1, 1, 1)] void main() {}\n"
_SECONDS_TO_ANSWER = 20


def require_formats(targets: Iterable[Target], workers: Workers) -> None:
    """Raise `Error` if a target's compiler cannot make the modules that its API takes."""
    for compiler, api in dict.fromkeys((target.compiler, target.configuration.api) for target in targets):
        if api and api in FORMATS and lacks_format(compiler, api, workers):
            raise Error(
                f"{compiler.path} was built without {FORMATS[api]}, which {api} needs: "
                "give --compiler a build that has it, or choose a device of another API"
            )


def lacks_format(compiler: Compiler, api: Api, workers: Workers) -> bool:
    """Compile an empty shader, and return whether the compiler says that it lacks the API's back end."""
    question, asked = ("has format", compiler.identity, str(api)), time.time_ns()
    if is_default_dxc(compiler) or recall(question, bool):
        return False
    with workers.scratch.lend() as folder:
        (folder / "empty.hlsl").write_bytes(_EMPTY_SHADER)
        arguments = (*target_flags(compiler, api), "-T", "cs_6_0", "-Fo", "empty.o", "empty.hlsl")
        completed = compile_shader(compiler, Invocation(arguments, folder), _Host(compiler, workers), None, folder)
    if compiler.identity and not completed.exit_code:
        remember(question, True, compiler.files, asked)
    return bool(missing_back_end(completed.stderr.decode(errors="replace")))


def says_format_is_missing(outcome: Outcome) -> bool:
    return outcome.kind is Kind.HARNESS and any(map(missing_back_end, (outcome.excerpt, *outcome.diagnostics)))


class _Host:
    """Runs a compiler in the workers, outside any test."""

    def __init__(self, compiler: Compiler, workers: Workers) -> None:
        self._compiler = compiler
        self._workers = workers

    def call(self, function: Callable[..., Completed | None], /, *arguments: object) -> Completed | None:
        try:
            with self._workers.compiler(self._compiler).worker() as worker:
                return worker.call(TimeBudget(_SECONDS_TO_ANSWER), function, *arguments)
        except WorkerLostError as lost:
            return lost.completed

    def spawn(self, argv: Sequence[str], invocation: Invocation, /) -> Completed:
        budget = TimeBudget(_SECONDS_TO_ANSWER)
        return self._workers.supervisor.run(argv, invocation, budget, memory_limit=MAX_COMPILER_BYTES)
