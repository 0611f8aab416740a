"""The scenes in mistakes/op_kernel, and what the comments on their lines say must be found."""

import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent / "mistakes"


@dataclass
class Scene:
    name: str
    blocks: int = 1
    rule: str = ""
    place: str = ""  # of the finding, unless only its cause is in the scene
    other_place: str = ""
    needs_no_auto_sync: bool = False


def scenes():
    found = []
    for path in sorted(FOLDER.glob("op_kernel/*_scenes.h")):
        scene = Scene("")
        for number, line in enumerate(path.read_text().splitlines(), 1):
            place = f"{path.name}:{number}"
            if start := re.match(r"SCENE\((\w+)\)(?: // on (\d+) blocks)?", line):
                scene.name, scene.blocks = start[1], int(start[2] or 1)
            elif mark := re.search(r"; // finds ([\w-]+)( without auto-sync)?$", line):
                scene.rule, scene.place, scene.needs_no_auto_sync = mark[1], place, bool(mark[2])
            elif mark := re.search(r"; // causes ([\w-]+)$", line):
                scene.rule, scene.other_place = mark[1], place
            elif line.endswith("; // and here"):
                scene.other_place = place
            elif line == "}" and scene.name:
                found.append(scene)
                scene = Scene("")
    return found
