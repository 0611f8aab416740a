"""Which layers of an operator were the user's own, and why any was not."""

from collections.abc import Iterable
from pathlib import Path

from opsim_harness.sources.loading import Operator
from opsim_harness.sources.model import BuiltOperator
from opsim_reports.model import Layer, Layers
from opsim_reports.text import storable

_MOST_NAMED = 4


def layers_of(operator: Operator) -> Layers:
    built = operator.built
    oracles = dict.fromkeys(
        each.oracle or "none; name one with --reference" for each in operator.entry_points
    )
    if isinstance(operator.kernels, str):
        kernel = Layer(
            "Kernel", False, storable(f"{operator.kernels}. Wrong tiling data cannot give wrong values")
        )
    else:
        kernel = Layer("Kernel", True, _listed(operator.kernels.files))
    return Layers(
        operator=storable(built.folder.name),
        layers=[_api(operator), _host(built, "Shapes"), _host(built, "Tiling"), kernel],
        oracle=storable("; ".join(oracles)) if len(oracles) <= _MOST_NAMED else "the built-in operators",
    )


def _api(operator: Operator) -> Layer:
    built = operator.built
    if not built.entry_points:
        return Layer("API", False, "the folder has none; it was generated from the OpDef")
    generated = [
        each.signature.name
        for each in operator.entry_points
        if each.definition and not each.signature.is_kernel
    ]
    besides = f"; {', '.join(generated)} generated from the OpDef" if generated else ""
    return Layer("API", True, _listed(built.folder.api_files) + besides)


def _host(built: BuiltOperator, name: str) -> Layer:
    if files := built.inference_files if name == "Shapes" else built.tiling_files:
        return Layer(name, True, _listed(files))
    if name == "Tiling" and built.left_out:
        return Layer(name, False, storable(next(iter(built.left_out.values()))))
    return Layer(name, False, f"the folder has none for {built.soc}")


def _listed(files: Iterable[Path]) -> str:
    names = [storable(file.name) for file in files]
    rest = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + rest
