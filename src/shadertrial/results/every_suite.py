"""Reading the other suites of a store that was opened for one."""

from shadertrial.results.store import Store


class EverySuite(Store):
    """A view that shares the store's connection, and so its snapshot. A second connection could wait on a writer."""

    def __init__(self, store: Store) -> None:
        vars(self).update(vars(store))
        self._suite = self._catalog = None
