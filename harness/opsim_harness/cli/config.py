"""Defaults for options from `[tool.opsim]`."""

import os
import tomllib
from pathlib import Path
from typing import Any

import click

from opsim_cases.errors import InputError

FILE_GATES = "opsim.file_gates"
_GATE_KEYS = ("min-line", "min-branch", "min-taken")


def apply_config(context: click.Context, parameter: click.Parameter, given: Path | None) -> None:
    """Use `given`, or the nearest pyproject.toml that has the table. Its paths are relative to it."""
    path, table = _find_table(given)
    context.meta[FILE_GATES] = _file_gates(path, table.pop("files", {}))
    context.default_map = _defaults(context, path, table)


def configured_out(config: Path | None = None) -> Path | None:
    path, table = _find_table(config)
    return path.parent / str(table["out"]) if "out" in table else None


def _find_table(given: Path | None) -> tuple[Path, dict[str, Any]]:
    for path in (
        [given] if given else [folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents)]
    ):
        table = _read_table(path) if path.is_file() else None
        if table is not None:
            return path, table
    if given:
        raise InputError(f"{given} has no [tool.opsim] table")
    return Path(), {}


def _read_table(path: Path) -> dict[str, Any] | None:
    # Somebody else's broken pyproject.toml is no reason to stop.
    if b"opsim" not in path.read_bytes():
        return None
    try:
        table = tomllib.loads(path.read_text("utf-8-sig")).get("tool", {}).get("opsim")
    except (ValueError, RecursionError, AttributeError) as error:
        raise InputError(f"{path}: not valid TOML in UTF-8: {error}") from None
    if table is not None and not isinstance(table, dict):
        raise InputError(f"{path}: tool.opsim must be a table")
    return table


def _defaults(context: click.Context, path: Path, table: dict[str, Any]) -> dict[str, Any]:
    root = context.find_root().command
    assert isinstance(root, click.Group)
    params = root.commands["run"].params
    options = {
        name.removeprefix("--"): param for param in params for name in param.opts if name.startswith("--")
    }
    del options["config"]
    defaults = {}
    for key, value in table.items():
        option = options.get(key.replace("_", "-"))
        if option is None or option.name is None:
            raise InputError(
                f"{path}: unknown key {key!r} in [tool.opsim]; the keys are {', '.join(options)}, files"
            )
        if isinstance(value, dict):
            value = [f"{reason}={limit}" for reason, limit in value.items()]
        items = value if option.multiple and isinstance(value, list) else [value]
        texts = [_beside(path, option, str(item)) for item in items]
        defaults[option.name] = texts if option.multiple else texts[0]
        try:
            option.type_cast_value(context, defaults[option.name])
        except click.BadParameter as error:
            raise InputError(f"{path}: {key} in [tool.opsim]: {error.message}") from None
    return defaults


def _beside(config: Path, option: click.Parameter, value: str) -> str:
    path = os.path.relpath(config.parent / value)
    is_path = (
        isinstance(option.type, click.Path)
        or ".py:" in value
        or (option.name == "tolerance" and value.endswith(".toml"))
    )
    return path if is_path else value


def _file_gates(path: Path, files: Any) -> dict[str, list[float | None]]:
    gates = {}
    for pattern, limits in files.items() if isinstance(files, dict) else [("", files)]:
        given = (
            {key.replace("_", "-"): value for key, value in limits.items()}
            if isinstance(limits, dict)
            else {}
        )
        is_valid = all(
            key in _GATE_KEYS and type(value) in (int, float) and 0 <= value <= 100
            for key, value in given.items()
        )
        if not given or not is_valid:
            raise InputError(
                f'{path}: [tool.opsim.files."{pattern}"] takes {", ".join(_GATE_KEYS)}, each from 0 to 100'
            )
        gates[pattern] = [given.get(key) for key in _GATE_KEYS]
    return gates
