"""Modules that released chapters import from where they no longer are. Readers hold copies."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "harness.sandbox.engine": "harness.install.engine",
    "harness.sandbox.health": "harness.cli.doctor",
}


class Forwarder(MetaPathFinder, Loader):
    def find_spec(self, name: str, *where: object, **more: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])


sys.meta_path.append(Forwarder())
