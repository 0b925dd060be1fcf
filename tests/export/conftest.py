from tests.importers.conftest import write

__all__ = ["write"]
