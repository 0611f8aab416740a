"""Launching the user's own kernel in place of opsim's."""

import ctypes
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from opsim.dtypes import Array, storage_bytes
from opsim.kernels.launch import Kernel, Launch
from opsim.native.kernel import checks
from opsim.native.kernel.core import KernelFault, Run, Unsupported
from opsim.native.kernel.memories import Argument, GlobalTensor
from opsim.native.kernel.vocabulary import RESERVED_WORKSPACE
from opsim.native.launches.findings import note, record
from opsim.native.nodes import Node
from opsim.native.observations import Finding, TilingRecord, observed
from opsim.native.op_host.calling import HostCode
from opsim.native.op_host.definitions import Operands
from opsim.native.op_host.templates import TemplateDeclaration
from opsim.nn.objects import Tensor
from opsim.socs import Arch, Soc
from opsim_harness.sources.compiling import Compiler
from opsim_harness.sources.kernels.building import Build
from opsim_harness.sources.kernels.describing import KernelLaunch
from opsim_harness.sources.kernels.source import KernelSource, Lacking, OtherUnit, find_entries, unknown_key
from opsim_harness.sources.kernels.variants import selected_keys
from opsim_harness.sources.model import BuiltOperator
from opsim_reports.model import Settings

# A kernel reports each shape that its values decide as a rank and up to eight dimensions.
_SHAPE_WORDS = 9


def real_kernels(built: BuiltOperator, compiler: Compiler, settings: Settings) -> "UsersKernels | str":
    """Return the folder's kernels, or why none of them can run."""
    if not built.folder.kernel_files:
        return "the folder has none"
    if built.soc.arch is not Arch.DAV_2201:
        return f"opsim runs the kernels of ascend910b and ascend910_93, not those of {built.soc}"
    if not built.tiling_files:
        return f"the kernel needs its tiling, and there is none for {built.soc}"
    sources, why_not = {}, f"the folder has none for {built.soc}"
    for op_type, definition in built.definitions.items():
        if entries := find_entries(built, definition):
            source = KernelSource(built, definition, entries, compiler)
            if need := source.other_unit():
                why_not = _refusal(source, need)
            else:
                sources[op_type] = source
    return UsersKernels(built.library, sources, settings) if sources else why_not


def _refusal(source: KernelSource, need: str) -> str:
    return f"{source.entry.file.name} uses {need}, which opsim does not run"


class UsersKernels:
    def __init__(self, host_library: Path, sources: Mapping[str, KernelSource], settings: Settings) -> None:
        self._host_library, self._sources = host_library, sources
        self._auto_sync, self._strict_padding = not settings.no_auto_sync, settings.strict_padding
        self.files = tuple(dict.fromkeys(source.entry.file for source in sources.values()))
        self._templates: dict[str, tuple[TemplateDeclaration | None, frozenset[int]]] = {}

    @functools.cached_property
    def _host(self) -> HostCode:
        return HostCode(ctypes.CDLL(str(self._host_library), os.RTLD_LOCAL))

    def kernel_for(self, node: Node, soc: Soc, tiling: TilingRecord) -> Kernel | None:
        source = self._sources.get(node.op_type)
        if source is None or soc.arch is not Arch.DAV_2201:
            return None
        if node.op_type not in self._templates:
            declaration = source.declaration(self._host)
            self._templates[node.op_type] = (
                declaration,
                selected_keys(declaration) if declaration else frozenset(),
            )
        declaration, keys = self._templates[node.op_type]
        variant, outcome = source.build_for(node, tiling.key, self._host, declaration)
        if isinstance(outcome, OtherUnit):
            note(
                observed().remarks, f"The values came from opsim's kernel: {_refusal(source, outcome.need)}."
            )
            return None
        name = source.entry.name
        name += f"<{', '.join(variant.template_arguments)}>" if variant.template_arguments else ""
        vector_cores = observed().vector_cores

        def run(launch: Launch) -> None:
            if isinstance(outcome, Lacking):
                note(observed().unsupported, outcome.reason)
            elif isinstance(outcome, Finding):
                record(outcome)
            else:
                observed().declared_keys[node.op_type] = keys or outcome.keys
                self._launch(source, outcome, name, node, soc, vector_cores, tiling, launch)

        return Kernel(node.op_type, run, is_helper=False, is_elementwise=False)

    def _launch(
        self,
        source: KernelSource,
        build: Build,
        name: str,
        node: Node,
        soc: Soc,
        vector_cores: int | None,
        tiling: TilingRecord,
        launch: Launch,
    ) -> None:
        seen, arguments = observed(), list(_arguments(node, source.operands, launch))
        shapes = np.zeros(
            (sum(each.is_sized_by_values for each in source.operands.outputs), _SHAPE_WORDS), np.uint64
        )
        if source.has_sized_outputs:
            arguments.append(GlobalTensor("the outputs' shapes", shapes, is_output=True))
        findings_before = len(seen.findings)
        # A tiling that asks for less than the system's part has left that part out.
        system_part = RESERVED_WORKSPACE if tiling.workspace >= RESERVED_WORKSPACE else 0
        run = build.library.launch(
            arguments,
            tiling.data,
            soc=soc,
            vector_cores=vector_cores,
            block_count=tiling.block_count,
            key=tiling.key,
            workspace_bytes=tiling.workspace - system_part,
            listeners=checks.listeners(self._auto_sync, self._strict_padding),
        )
        description = KernelLaunch(
            name=name,
            tiling=tiling,
            struct=self._host.tiling_struct(node.op_type, tiling.key),
            files=source.includes.files,
            ub_bytes=soc.ub_bytes,
            usage=run.usage,
            printed=run.printed,
        )
        seen.kernel_launches.append(description)
        record_run(run, has_findings=len(seen.findings) > findings_before)
        is_idle = not any(core.instructions for core in run.usage)
        if build.keys and tiling.key not in build.keys and is_idle and not source.entry.takes_types:
            record(unknown_key(source.entry, tiling.key, "no TILING_KEY_IS of the kernel names"))
        if source.has_sized_outputs and run.stop is None:
            _resize_outputs(node, source.operands, shapes, launch)


def _arguments(node: Node, declared: Operands, launch: Launch) -> Iterator[Argument]:
    """Yield the entry's operands in the OpDef's order."""
    held = zip((*launch.inputs, *launch.outputs), launch.addresses)

    def staged(name: str, tensor: Tensor, is_output: bool) -> GlobalTensor:
        array, address = next(held)
        storage = address and address + storage_bytes(tensor.dtype, tensor.offset)
        return GlobalTensor(name, array, is_output, storage if array.size else 0)

    for definitions, operands, is_output in (
        (declared.inputs, node.inputs, False),
        (declared.outputs, node.outputs, True),
    ):
        for position, definition in enumerate(definitions):
            operand = operands[position] if position < len(operands) else None
            if operand is None:
                yield None
            elif isinstance(operand, list) or definition.presence == "dynamic":
                tensors = operand if isinstance(operand, list) else [operand]
                yield [
                    staged(f"{definition.name}[{index}]", each, is_output)
                    for index, each in enumerate(tensors)
                ]
            else:
                yield staged(definition.name, operand, is_output)


def record_run(run: Run, has_findings: bool) -> None:
    seen, stop = observed(), run.stop
    if isinstance(stop, Unsupported):
        note(seen.unsupported, f"opsim lacks {stop}, which the kernel calls")
    elif isinstance(stop, KernelFault) and (stop.rule in ("assertion", "argument") or not has_findings):
        record(Finding(reason="kernel-rule", rule=stop.rule, place=stop.place, message=str(stop)))
    if run.approximated:
        names = ", ".join(sorted(run.approximated))
        note(
            seen.remarks,
            f"numpy stood in for {names}, which the device approximates, so its errors may be larger.",
        )
    if run.raw_pointer_place:
        place = os.path.basename(run.raw_pointer_place)
        note(
            seen.remarks, f"{place}: what the kernel does through the pointer from GetPhyAddr is not checked."
        )


def _resize_outputs(node: Node, declared: Operands, shapes: Array, launch: Launch) -> None:
    reported, index = iter(shapes.tolist()), 0
    for definition, operand in zip(declared.outputs, node.outputs):
        words: Sequence[int] = next(reported) if definition.is_sized_by_values else ()
        if words and operand is not None:
            # The high bits of the rank only tell the width of the dimensions.
            launch.resize(index, tuple(words[1 : 1 + min(words[0] & 0x7F, _SHAPE_WORDS - 1)]))
        index += len(operand) if isinstance(operand, list) else operand is not None
