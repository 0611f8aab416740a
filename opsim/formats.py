"""aclFormat."""

import enum

MAX_RANK = 8


class Format(enum.Enum):
    UNDEFINED = -1
    NCHW = 0
    NHWC = 1
    ND = 2
    NC1HWC0 = 3
    FRACTAL_Z = 4
    NC1HWC0_C04 = 12
    HWCN = 16
    NDHWC = 27
    FRACTAL_NZ = 29
    NCDHW = 30
    NDC1HWC0 = 32
    FRACTAL_Z_3D = 33
    NC = 35
    NCL = 47
    FRACTAL_NZ_C0_16 = 50
    FRACTAL_NZ_C0_32 = 51
    FRACTAL_NZ_C0_2 = 52
    FRACTAL_NZ_C0_4 = 53
    FRACTAL_NZ_C0_8 = 54

    def __init__(self, code: int) -> None:
        self.code = code
        # A private format is a blocked layout of the vendor's own; the others only name the axes.
        self.is_private = "FRACTAL" in self.name or "C0" in self.name
        self.c_name = "ACL_FRACTAL_Z_3D" if self.name == "FRACTAL_Z_3D" else f"ACL_FORMAT_{self.name}"

    def __str__(self) -> str:
        return self.name


FORMAT_BY_CODE = {layout.code: layout for layout in Format}


def format_named(name: str) -> Format:
    layout = Format.__members__.get(name.strip().upper())
    if layout is None:
        raise ValueError(f"unknown format {name!r}; use one of {', '.join(Format.__members__)}")
    return layout
