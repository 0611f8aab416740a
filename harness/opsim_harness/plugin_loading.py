"""Loading users' operators, from files and from installed packages."""

import functools
import importlib.metadata
import importlib.util
import sys
import traceback
from collections.abc import Callable, Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path

from opsim.registry import suites
from opsim.socs import DEFAULT_SOC
from opsim_cases.errors import InputError
from opsim_cases.op import OPS, Op
from opsim_cases.suites import op_cases

ENTRY_POINT_GROUP = "opsim.plugins"


def load_plugins(paths: Sequence[str]) -> None:
    _load_installed()
    for path in paths:
        _load_file(Path(path).resolve())


def installed_plugins() -> importlib.metadata.EntryPoints:
    return importlib.metadata.entry_points(group=ENTRY_POINT_GROUP)


def installed_plugin_files() -> dict[str, str]:
    """The file of each installed plugin, by a name that is the same on every machine."""
    files = {each.module: sys.modules[each.module].__file__ for each in _load_installed()}
    return {f"{module}.py": path for module, path in files.items() if path}


def is_built_in(suite: str) -> bool:
    return suite in suites() and OPS.overridden.isdisjoint(suites()[suite])


@functools.cache
def _load_installed() -> importlib.metadata.EntryPoints:
    entry_points = installed_plugins()
    for entry_point in entry_points:
        _load(entry_point.load, f"the plugin {entry_point.value}")
    return entry_points


@functools.cache
def _load_file(path: Path) -> None:
    loader = SourceFileLoader(f"opsim_plugin_{len(sys.modules)}", str(path))
    spec = importlib.util.spec_from_loader(loader.name, loader)
    assert spec is not None
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    _load(functools.partial(loader.exec_module, module), str(path))


def _load(run: Callable[[], object], name: str) -> None:
    """Run a plugin, and generate its suites once, so that a formula's mistake is reported with its line."""
    known = _plugin_ops()
    try:
        run()
        for op in _plugin_ops() - known:
            op_cases(op, DEFAULT_SOC)
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == name
        ]
        line = error.lineno if isinstance(error, SyntaxError) else next(reversed(lines), None)
        raise InputError(f"{name}{f':{line}' if line else ''}: {type(error).__name__}: {error}") from None


def _plugin_ops() -> set[Op]:
    return {OPS[api] for api in OPS.overridden if api in OPS}
