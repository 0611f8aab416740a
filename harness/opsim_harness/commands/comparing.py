"""`opsim-test compare`: two dumps side by side, with no oracle."""

import time
from collections.abc import Iterable, Sequence

from opsim_cases.errors import InputError
from opsim_harness.backends.given import GivenTarget
from opsim_harness.dumps.naming import Named
from opsim_harness.dumps.pairing import Pair, list_folder, pair_files, pair_folders, split_sample_project
from opsim_harness.dumps.verdicts import Compared, Comparer, Incomparable
from opsim_harness.runs.request import Request
from opsim_harness.runs.session import Session
from opsim_harness.runs.setup import RunSetup
from opsim_reports import text
from opsim_reports.model import FILE_PREFIX, Result, Trend
from opsim_reports.terminal import Terminal

_JUMP = 5  # An error jumps if it is this many times all those before it.
_FLOAT32_NOISE = 2e-6
_MOST_JUMPS_NAMED = 3


def compare(sides: list[Named], comparer: Comparer, request: Request, command: list[str]) -> int:
    """Compare what was got with what is expected, and with a peer if there is a third side."""
    pairs, is_one_pair = _find_pairs(sides)
    setup, terminal = RunSetup(GivenTarget(comparer.settings), request), Terminal()
    summary = setup.new_summary([FILE_PREFIX + text.storable(comparer.source)], {})
    summary.command = command
    compared: list[Compared] = []
    if is_one_pair:
        # Files that cannot be compared are bad input, which must leave the output folder alone.
        try:
            compared = [_timed(comparer, pair) for pair in pairs]
        except Incomparable as error:
            raise InputError(str(error)) from None
    with Session(setup, summary) as session:
        unfinished = 0
        if is_one_pair:
            session.consume(compared[0].result)
            _show(terminal, compared[0].result)
        else:
            for pair in pairs:
                if session.stop.is_due():
                    unfinished += 1
                    continue
                compared.append(_compare_or_report(comparer, pair))
                session.consume(compared[-1].result)
            summary.trend = _trend(compared)
        terminal.summary(session.conclude((), unfinished), shows_failures=not is_one_pair)
    return session.exit_status()


def _find_pairs(sides: list[Named]) -> tuple[Iterable[Pair], bool]:
    """Return the pairs, and whether two lone tensors were named."""
    for side in sides:
        if not side.path.exists():
            raise InputError(f"{side.path}: there is no such file or folder")
    are_folders = [side.path.is_dir() for side in sides]
    if len(sides) == 1:
        if not are_folders[0]:
            raise InputError(f"name the file that {sides[0].path} is to be compared with")
        return pair_folders(split_sample_project(sides[0])), False
    if sides[0] == sides[1] or (not sides[0].key and sides[0].path.samefile(sides[1].path)):
        raise InputError(f"{sides[0].path} is named twice, and would only be compared with itself")
    if all(are_folders):
        return pair_folders([list_folder(side) for side in sides]), False
    if any(are_folders):
        folder, file = (sides[are_folders.index(each)].path for each in (True, False))
        raise InputError(f"{folder} is a folder, but {file} is a file")
    pairs = pair_files(sides)
    return pairs, len(pairs) == 1


def _timed(comparer: Comparer, pair: Pair) -> Compared:
    start = time.perf_counter()
    compared = comparer.compare(pair)
    compared.result.seconds = round(time.perf_counter() - start, 6)
    return compared


def _compare_or_report(comparer: Comparer, pair: Pair) -> Compared:
    try:
        return _timed(comparer, pair)
    except Incomparable as error:
        result = comparer.blank_result(pair.name)
        result.verdict, result.message = "error", text.storable(str(error))
        return Compared(result)


def _show(terminal: Terminal, result: Result) -> None:
    terminal.verdict(result)
    terminal.say(result.message, indent=2)
    if result.worst:
        terminal.say()
        rows = [
            (
                each.position,
                each.got,
                each.got_hex,
                each.expected,
                each.expected_hex,
                text.bound_used(each.ratio),
            )
            for each in result.worst
        ]
        terminal.table(["Worst elements", "Got", "Bits", "Expected", "Bits", "Of the bound"], rows)
    if result.error_map:
        terminal.say(
            f"\nWhere {result.error_map.shape} misses, as rows by the last axis (9 is all of a cell):"
        )
        terminal.say("\n".join(result.error_map.rows).replace("0", "."), indent=2)


def _trend(compared: Sequence[Compared]) -> Trend | None:
    measured = [(each, each.error) for each in compared if each.error is not None]
    if len(measured) < 2:
        return None
    highest, jumps = 0.0, []
    for each, error in measured:
        if error > _JUMP * max(highest, each.noise, _FLOAT32_NOISE):
            jumps.append((each.result.id, f"from {text.figure(highest)} to {text.figure(error)}"))
        highest = max(highest, error)
    sentences = ["The error does not jump at any tensor."]
    if jumps:
        sentences = [f"The error first jumps at {jumps[0][0]}, {jumps[0][1]}."]
        sentences += [f"It jumps again at {name}, {how}." for name, how in jumps[1:_MOST_JUMPS_NAMED]]
    if failing := next((each.result.id for each, _ in measured if each.result.is_failing), None):
        sentences.append(f"The first tensor to fail is {failing}.")
    points = [(each.result.id, error, each.result.is_failing) for each, error in measured]
    return Trend(points=points, jump=jumps[0][0] if jumps else None, finding=" ".join(sentences))
