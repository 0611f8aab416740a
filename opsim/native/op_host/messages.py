"""The OP_LOGE_FOR_ and OP_LOGE_WITH_ macros, each of which logs one of CANN's numbered messages.

In a pattern, {0} is the macro's first argument, which names the operator.
"""

from opsim.native.op_host.tables import generated_header

# For each property of a parameter: its name in the messages, and the numbers of the message that gives the
# right value, of the one that gives a reason, and of the one about several parameters.
_PROPERTIES = {
    "SHAPE": ("incorrect shape", 8, 9, 10),
    "SHAPEDIM": ("incorrect shape dim", 11, 12, 13),
    "SHAPESIZE": ("incorrect shape size", 14, 15, 16),
    "FORMAT": ("incorrect format", 17, 35, 18),
    "DTYPE": ("incorrect dtype", 19, 20, 21),
    "TENSORNUM": ("invalid tensor num", 22, None, 23),
    "VALUE": ("incorrect value", 24, 26, 27),
    "LISTSIZE": ("incorrect element nums", 25, 38, None),
    "STRIDE": ("incorrect stride", 28, None, None),
}
_PARAMETER, _NUMBERED_INPUT = "Parameter {1} of {0}", "The {1}th input of {0}"
_ATTRIBUTE, _NAMED_INPUT = "Attribute {1} of {0}", "Input parameter {1} of {0}"
_ITEM = "{3} of configuration item {2} in configuration file {1}"


def _corrected(subject: str, fault: str) -> str:
    return f"{subject} has {fault} {{2}}. It should be {{3}}."


def _messages() -> dict[str, tuple[int | None, str]]:
    messages: dict[str, tuple[int | None, str]] = {
        "WITH_INVALID_INPUT_SHAPE": (1, _corrected(_NUMBERED_INPUT, "incorrect shape")),
        "WITH_INVALID_ATTR": (2, _corrected(_ATTRIBUTE, "incorrect value")),
        "WITH_INVALID_ATTR_SIZE": (3, _corrected(_ATTRIBUTE, "incorrect size")),
        "WITH_INVALID_INPUT": (4, f"{_PARAMETER} is required, but it is empty."),
        "WITH_INVALID_INPUT_SHAPESIZE": (5, _corrected(_NUMBERED_INPUT, "incorrect shape size")),
        "WITH_INVALID_INPUT_FORMAT": (6, _corrected(_NAMED_INPUT, "incorrect format")),
        "WITH_INVALID_INPUT_DTYPE": (7, _corrected(_NAMED_INPUT, "incorrect dtype")),
        "FOR_FILE_PATH": (29, "The path {1} is invalid. Reason: {2}."),
        "FOR_FILE_OPEN": (30, "The file {1} cannot be opened. Reason: {2}."),
        "FOR_FILE_PARSE": (31, "The file {1} cannot be parsed. Reason: {2}."),
        "FOR_INVALID_CONFIG": (32, f"Value {_ITEM} is invalid. It should be {{4}}."),
        "FOR_INVALID_CONFIG_WITH_REASON": (33, f"Value {_ITEM} is invalid. Reason: {{4}}."),
        "FOR_INVALID_CONFIGS_WITH_REASON": (34, f"Values {_ITEM} are invalid. Reason: {{4}}."),
        "FOR_INVALID_GRAPH_NODE": (36, "The graph's node {0} is invalid. Reason: {1}."),
        "FOR_INVALID_ARGUMENT_WITH_REASON": (37, f"{_PARAMETER} is invalid. Reason: {{2}}."),
    }
    for name, (fault, corrected, explained, several) in _PROPERTIES.items():
        messages[f"FOR_INVALID_{name}"] = (corrected, _corrected(_PARAMETER, fault))
        ending = "{2}. Reason: {3}."
        messages[f"FOR_INVALID_{name}_WITH_REASON"] = (explained, f"{_PARAMETER} has {fault} {ending}")
        plural = f"Parameters {{1}} of {{0}} have {fault}s {ending}"
        messages[f"FOR_INVALID_{name}S_WITH_REASON"] = (several, plural)
    return messages


def log_messages_header() -> str:
    return generated_header(
        *(
            f'#define OP_LOGE_{name}(...) OPSIM_LOG_MESSAGE("EZ{number:04}", "{pattern}", __VA_ARGS__)'
            for name, (number, pattern) in _messages().items()
            if number is not None
        )
    )
