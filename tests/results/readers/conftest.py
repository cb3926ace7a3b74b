import itertools

import pytest

from shadertrial.api import Hints, ingest
from shadertrial.results.store import EVERY_BRANCH, Store
from shadertrial.toolchain.settings import Settings
from tests.stores import latest_cells


class Reading:
    """What a fresh store holds after one source."""

    def __init__(self, source, store, hints):
        self.notes = []
        self.done = ingest([source], hints=hints, store=store, settings=Settings(), tell=self.notes.append)
        self.error = "\n".join(map(str, self.done.errors))
        with Store(store) as opened:
            self.cells = [cell for cells in latest_cells(opened, branch=EVERY_BRANCH).values() for cell in cells]
        self.statuses = {cell.result.test: cell.result.status for cell in self.cells}
        self.outcomes = {cell.result.test: cell.result.outcome for cell in self.cells if cell.result.outcome}
        self.columns = {cell.run.configuration.name: cell for cell in self.cells}


@pytest.fixture
def read(tmp_path):
    numbers = itertools.count()

    def read(content, name="sample.txt", **hints):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Reading(path, tmp_path / f"{next(numbers)}.db", Hints(**hints))

    return read
