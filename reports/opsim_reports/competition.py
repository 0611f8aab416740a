"""The operator contest's report: its front matter and five sections, with the measured tables filled in."""

import json
import re
from collections import Counter
from collections.abc import Iterable

from opsim_reports import markdown, text
from opsim_reports.digest import Digest
from opsim_reports.html import environment
from opsim_reports.markdown import table

_MOST_SCENARIOS = 30


def _operators(apis: Iterable[str]) -> list[str]:
    """Name the operators, leaving out the in-place, scalar and later forms of one that is there."""
    names = list(dict.fromkeys(api.removeprefix("aclnn").removeprefix("Inplace") for api in apis))

    def is_form(name: str, operator: str) -> bool:
        return name != operator and re.fullmatch(rf"{re.escape(operator)}s?(V\d+)?", name) is not None

    return [name for name in names if not any(is_form(name, operator) for operator in names)]


def render(digest: Digest) -> str:
    results = digest.results
    kinds = Counter(result.group or result.source for result in results)
    shown = sorted(
        (result for result in results if result.worst), key=lambda result: "/scenario-" not in result.id
    )
    scenarios = [
        [
            result.id,
            result.worst[0].inputs_text,
            result.worst[0].got,
            result.worst[0].expected,
            text.figure(result.accuracy.abs) if result.accuracy else "",
            result.verdict,
        ]
        for result in shown[:_MOST_SCENARIOS]
    ]
    return environment.get_template("competition.md").render(
        digest=digest,
        operator_name=json.dumps(
            ", ".join(_operators(api for api in digest.cells if api != digest.summary.program))
        ),
        escape=markdown.escape,
        layer_lines=text.layer_lines,
        table=table,
        counts=markdown.count_rows(digest),
        entry_points=[
            [
                api,
                ", ".join(dtype for dtype in digest.dtypes if dtype in line and line[dtype].verified),
                f"{sum(cell.total for cell in line.values()):,}",
            ]
            for api, line in digest.cells.items()
        ],
        kinds=[[kind, f"{number:,}"] for kind, number in kinds.most_common()],
        coverage=digest.coverage_rows(),
        uncovered=[
            [source.path, missed] for source in digest.run.sources if (missed := text.missed_ranges(source))
        ],
        accuracy=markdown.accuracy_rows(digest),
        scenarios=scenarios,
        causes=[[cause.title, cause.pattern, f"{len(cause.results):,}"] for cause in digest.causes],
        skips=[[reason, f"{messages.total():,}"] for reason, messages in digest.skips.items()],
    )
