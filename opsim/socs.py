"""The simulated chips."""

import enum
import re
from dataclasses import dataclass
from functools import cached_property


class Arch(enum.IntEnum):
    DAV_1001 = 1001
    DAV_2002 = 2002
    DAV_2201 = 2201
    DAV_3002 = 3002
    DAV_3510 = 3510


NEWER_ARCHS = (Arch.DAV_2201, Arch.DAV_3510)  # many operators have more forms on these


@dataclass(frozen=True, eq=False)
class Soc:
    name: str
    full_name: str  # what aclrtGetSocName returns
    arch: Arch
    cube_cores: int
    vector_cores: int  # on a chip with no separate vector cores, its AI cores
    ub_bytes: int
    max_streams: int
    other_vector_cores: tuple[int, ...] = ()  # the counts of other common chips that go by this name

    def __str__(self) -> str:
        return self.name

    @cached_property
    def is_regbase(self) -> bool:
        return self.arch == 3510

    @cached_property
    def has_bfloat16(self) -> bool:
        return self.arch in (2201, 3510)

    @cached_property
    def saturates(self) -> bool:
        """Tell whether its AI Core gives the largest number in place of infinity, and 0 in place of NaN."""
        return self.arch in (1001, 2002, 3002)

    @cached_property
    def hf32_bits(self) -> int:
        """Return the bits of mantissa that its cube keeps of a float32 in the mode HF32."""
        return 10 if self.is_regbase else 11

    @cached_property
    def flushes_subnormals(self) -> bool:
        """Tell whether its logarithm, root and division take a float32 subnormal for 0 by default."""
        return self.arch == 3510


ASCEND910_93 = Soc("ascend910_93", "Ascend910_9391", Arch.DAV_2201, 24, 48, 196608, 1984, (40,))
ASCEND910B = Soc("ascend910b", "Ascend910B1", Arch.DAV_2201, 24, 48, 196608, 1984, (40,))
ASCEND950 = Soc("ascend950", "Ascend950PR_9599", Arch.DAV_3510, 36, 72, 253952, 1984, (64, 56, 32, 28))
ASCEND310P = Soc("ascend310p", "Ascend310P3", Arch.DAV_2002, 8, 7, 262144, 1024)
ASCEND310B = Soc("ascend310b", "Ascend310B1", Arch.DAV_3002, 1, 1, 253952, 512)
ASCEND910 = Soc("ascend910", "Ascend910A", Arch.DAV_1001, 32, 32, 262144, 2048)

SOCS = {soc.name: soc for soc in (ASCEND910_93, ASCEND910B, ASCEND950, ASCEND310P, ASCEND310B, ASCEND910)}
DEFAULT_SOC = ASCEND910_93


def all_but(*lacking: Soc) -> tuple[Soc, ...]:
    return tuple(soc for soc in SOCS.values() if soc not in lacking)


def soc_of_chip(full_name: str) -> Soc | None:
    """Read a name that aclrtGetSocName gives. A bare Ascend910B is a chip of the first generation."""
    patterns = {
        "910_93": ASCEND910_93,
        r"910b\d": ASCEND910B,
        "950|910_95|350": ASCEND950,
        "310p": ASCEND310P,
        "310b": ASCEND310B,
        "910": ASCEND910,
    }
    return next(
        (soc for pattern, soc in patterns.items() if re.match(f"(?i)ascend({pattern})", full_name)), None
    )


def soc_named(name: str) -> Soc:
    soc = SOCS.get(name.strip().lower())
    if soc is None:
        raise ValueError(f"unknown SoC {name!r}; use one of {', '.join(SOCS)}")
    return soc
