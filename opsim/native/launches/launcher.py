"""What happens when real host code launches a kernel."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from opsim.host.routing.movement import FILL
from opsim.kernels.launch import Engine, Kernel
from opsim.kernels.tiling import Tiling
from opsim.native.launches import inference, tilings
from opsim.native.launches.conventions import CONVENTIONS
from opsim.native.launches.conventions.movement import COPIES
from opsim.native.launches.conventions.work import NotModelled, WrongLaunch
from opsim.native.launches.findings import note, record, refusal
from opsim.native.launches.kernels import Fallback, RealKernels
from opsim.native.launches.operands import describe, present, tensors_of, without_hidden_strides
from opsim.native.launches.rows import Binary, check_row, has_binary
from opsim.native.nodes import Node
from opsim.native.observations import Finding, TilingRecord, observed
from opsim.native.op_host.calling import HostCode
from opsim.native.op_host.definitions import Operands
from opsim.native.op_host.results import Tiling as RealTiling
from opsim.native.op_host.templates import TemplateDeclaration
from opsim.nn.plan import Plan, Step
from opsim.runtime.errors import AclError
from opsim.runtime.plog import LOG, Level
from opsim.shapes import Shape
from opsim.socs import Soc
from opsim.status import Status

_TILING_ERROR = Status.ACLNN_ERR_INNER_TILING_ERROR
_INFERENCE_ERROR = Status.ACLNN_ERR_INNER_INFERSHAPE_ERROR


class RealLauncher:
    """The values come from the user's kernel, or else a fallback, or else our kernel for the op type."""

    def __init__(self, host: HostCode, kernels: RealKernels | None) -> None:
        self._host = host
        self._kernels = kernels
        self.fallbacks: dict[str, Fallback] = {}  # by op type
        self.binaries: Mapping[tuple[str, str], Sequence[Binary]] = {}  # by op type and SoC

    @cached_property
    def _templates(self) -> list[TemplateDeclaration]:
        return self._host.template_declarations()

    def has_kernel(self, op_type: str) -> bool:
        return op_type in CONVENTIONS

    def queue(self, plan: Plan, node: Node) -> None:
        try:
            if node.op_type in COPIES and len(node.inputs) == 1:
                self._queue_ours(plan, node, None, has_row=False)
            else:
                self._queue(plan, self._as_seen(node, plan.soc))
        except AclError as error:
            # Some L0 functions drop a launch's status. CANN then meets the error again in the second phase.
            plan.launch_error = plan.launch_error or error
            raise

    def infer_shapes(self, plan: Plan, node: Node) -> list[Shape]:
        inferred = self._host.infer(node, plan.soc)
        if inferred is not None and not inferred.unsupported:
            if inferred.status:
                finding = inference.failure(node, "shapes", inferred.place, inferred.errors)
                raise refusal(_INFERENCE_ERROR, "EZ1009", finding)
            if inferred.shapes is not None:
                return list(inferred.shapes)
        try:
            if node.op_type not in CONVENTIONS:
                raise NotModelled("at all")
            return list(CONVENTIONS[node.op_type].work(node, plan.soc).shapes)
        except WrongLaunch as wrong:
            raise refusal(_INFERENCE_ERROR, "EZ1009", _wrong_operands(node, wrong)) from None
        except NotModelled:
            message = (
                f"opsim cannot infer the shapes of {node.op_type}, and found no infershape function for it"
            )
            note(observed().unsupported, message)
            raise AclError(_INFERENCE_ERROR, f"{message}.", "EZ1009") from None

    def _as_seen(self, node: Node, soc: Soc) -> Node:
        known = CONVENTIONS.get(node.op_type)
        reads_strides = known is None or (known.reads_strides and soc.is_regbase and not node.is_for_aicpu)
        return without_hidden_strides(node, reads_strides)

    def _queue(self, plan: Plan, node: Node) -> None:
        tiling, has_row = None, False
        if not node.is_for_aicpu:
            definition = self._host.definitions().get(node.op_type)
            operands = definition.configs.get(plan.soc.name) if definition else None
            # A kernel that is launched by its name meets no check but its tiling.
            if definition and operands and not plan.signature.is_kernel:
                if not has_binary(node, self.binaries.get((node.op_type, plan.soc.name), ())):
                    check_row(node, definition, operands)
                has_row = True
            # On a chip that its OpDef leaves out, CANN serves an op type with other code than this.
            is_other_chip = definition is not None and bool(definition.configs) and operands is None
            tiling, kernel = self._tile(plan, node, is_judged=not is_other_chip)
            self._check_inference(plan, node)
            if tiling and kernel:
                if definition:
                    _queue_initial_values(plan, node, operands or definition.operands)
                _queue_real(plan, node, tiling, kernel)
                return
        if node.op_type in self.fallbacks:
            first = len(plan.steps)
            self.fallbacks[node.op_type](plan, node)
            for step in plan.steps[first:]:
                step.tiling.workspace = max(step.tiling.workspace, tiling.workspace if tiling else 0)
        else:
            self._queue_ours(plan, node, tiling, has_row)

    def _tile(self, plan: Plan, node: Node, is_judged: bool) -> tuple[TilingRecord | None, Kernel | None]:
        """Run and check the real tiling, if there is one, and find the real kernel that it is for."""
        soc, seen = plan.soc, observed()
        result = self._host.tile(node, soc, seen.vector_cores)
        if result is None:
            return None, None
        if seen.was_cut_short:
            # Only the tiling met the function that is missing, so the first phase can go on without it.
            seen.was_cut_short = False
            note(seen.remarks, f"The tiling of {node.op_type} was not checked: {seen.unsupported.pop()}")
            return None, None
        if result.unsupported:
            lacking = ", ".join(result.unsupported)
            note(seen.remarks, f"The tiling of {node.op_type} was not checked: opsim lacks {lacking}.")
            return None, None
        if not is_judged:
            note(seen.remarks, f"The tiling of {node.op_type} was not checked: its OpDef leaves out {soc}.")
            return None, None
        if result.status:
            raise refusal(_TILING_ERROR, "EZ1008", tilings.failure(node, result))
        tiling = TilingRecord(
            op_type=node.op_type,
            key=result.key,
            block_count=result.block_count,
            data=result.data,
            workspace=sum(result.workspaces),
        )
        seen.tilings.append(tiling)
        findings = tilings.broken_rules(node, result, soc, self._templates) or self._repeat(node, soc, result)
        kernel = self._kernels.kernel_for(node, soc, tiling) if self._kernels and not findings else None
        if kernel is None and not findings:
            cores = max(seen.vector_cores or soc.vector_cores, soc.cube_cores)
            findings = tilings.idle_blocks(node, result, cores)
        for finding in findings:
            record(finding)
        return (None, None) if findings else (tiling, kernel)

    def _repeat(self, node: Node, soc: Soc, first: RealTiling) -> list[Finding]:
        # A second call would write each line of a verbose log twice.
        if LOG.level <= Level.INFO:
            return []
        second = self._host.tile(node, soc, observed().vector_cores)
        finding = tilings.difference(node, first, second) if second else None
        return [finding] if finding else []

    def _check_inference(self, plan: Plan, node: Node) -> None:
        """CANN infers nothing for a launch, so a wrong inference is recorded and the launch goes on."""
        inferred = self._host.infer(node, plan.soc)
        if inferred is None or inferred.unsupported:
            return
        findings = list(inference.wrong_dtypes(node, inferred))
        if node.shapes_output is None and not plan.outputs_sized_by_values:
            findings += inference.wrong_shapes(node, inferred)
        for finding in findings:
            record(finding)

    def _queue_ours(self, plan: Plan, node: Node, tiling: TilingRecord | None, has_row: bool) -> None:
        try:
            if node.op_type not in CONVENTIONS:
                note(observed().unsupported, f"opsim has no kernel for {node.op_type}")
                return
            work = CONVENTIONS[node.op_type].work(node, plan.soc)
            if not has_row:
                work.check_dtypes(tensors_of(node.outputs))
            work.queue(plan, node, tiling.workspace if tiling else 0)
        except NotModelled as form:
            note(observed().unsupported, f"opsim has no kernel for {node.op_type} {form}")
        except WrongLaunch as wrong:
            error = refusal(_TILING_ERROR, "EZ1008", _wrong_operands(node, wrong))
            # We stand in only for a tiling that is missing. What the real one accepts, CANN launches.
            if tiling is None:
                raise error from None


def _queue_initial_values(plan: Plan, node: Node, operands: Operands) -> None:
    for declared, given in zip(operands.outputs, node.outputs):
        for out in tensors_of([given]):
            if declared.initial_value is not None and out.size:
                FILL.queue(plan, [plan.constant(declared.initial_value, out.dtype)], [out], {})


def _queue_real(plan: Plan, node: Node, tiling: TilingRecord, kernel: Kernel) -> None:
    note(observed().real_kernels, node.op_type)
    step = Step(
        kernel=kernel,
        engine=Engine.VECTOR,
        operands=present(node.inputs),
        inputs=tuple(tensors_of(node.inputs)),
        outputs=tuple(tensors_of(node.outputs)),
        tiling=Tiling(
            block_count=tiling.block_count, key=tiling.key, workspace=tiling.workspace, payload=tiling.data
        ),
        attributes={},
    )
    plan.add(step)


def _wrong_operands(node: Node, wrong: WrongLaunch) -> Finding:
    return Finding(
        reason="shape",
        rule="operands",
        place=node.place,
        message=f"No kernel can compute {describe(node)}: {wrong}.",
        remedy="Check the arguments before the launch, and cast or reshape the operands to suit the kernel.",
    )
