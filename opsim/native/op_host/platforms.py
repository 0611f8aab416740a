"""The facts that CANN's platform files give about each chip, under their sections and keys."""

from opsim.native.op_host.tables import array, generated_header, short_name
from opsim.socs import NEWER_ARCHS, SOCS, Arch, Soc

_KIB, _MIB, _GIB = 2**10, 2**20, 2**30
_ARCHS = (Arch.DAV_1001, Arch.DAV_2002, Arch.DAV_2201, Arch.DAV_3002, Arch.DAV_3510)
_PLAIN = "u8,s8,f16,u16,s16,f32,s32,u32"
_WITH_BF16 = "u8,s8,f16,bf16,u16,s16,f32,s32,u32"
_SUMS = "f32,s32,f16"
_ACCUMULATED = "f16,u16,s16,f32,s32,u32"

# Each has a value for each of the architectures above. None stands for a fact that the chip's file lacks.
_FACTS: dict[str, dict[str, tuple[int | str | None, ...]]] = {
    "SoCInfo": {
        "core_type_list": (
            "AICore",
            "AICore,VectorCore",
            "CubeCore,VectorCore",
            "AICore,VectorCore,CubeCore",
            "CubeCore,VectorCore",
        ),
        "cube_vector_combine": (None, None, "split", "fuse,split", "split"),
        "ai_cpu_cnt": (4, 7, 6, 4, 6),
        "l2_size": (32 * _MIB, 16 * _MIB, 192 * _MIB, 4 * _MIB, 128 * _MIB),
        "memory_size": (None, 24_000_000_000, 64 * _GIB, 32 * _GIB, 128 * _GIB),
    },
    "AICoreSpec": {
        "cube_freq": (1000, 1060, 1850, 1224, 1800),
        "vec_calc_size": (128,) * 5,
        "vector_reg_width": (None, None, None, None, 256),
        "ubblock_size": (32,) * 5,
        "l0_a_size": (64 * _KIB,) * 5,
        "l0_b_size": (64 * _KIB,) * 5,
        "l0_c_size": (256 * _KIB, 256 * _KIB, 128 * _KIB, 128 * _KIB, 256 * _KIB),
        "l1_size": (_MIB, _MIB, 512 * _KIB, _MIB, 512 * _KIB),
        "fb0_size": (None, None, 2 * _KIB, 2 * _KIB, 4 * _KIB),
        "bt_size": (None, None, _KIB, _KIB, 4 * _KIB),
    },
    "AICoreMemoryRates": {"ddr_rate": (32, 17, 32, 17, 31), "l2_rate": (110, 114, 110, 256, 100)},
    "AICoreintrinsicDtypeMap": {
        "Intrinsic_fix_pipe_l0c2out": (None, None, _SUMS, _SUMS, _SUMS),
        "Intrinsic_data_move_l12bt": (None, None, _PLAIN, _PLAIN, _WITH_BF16),
        "Intrinsic_data_move_l12ub": (_PLAIN, _PLAIN, None, _PLAIN, _PLAIN),
        "Intrinsic_data_move_l0c2ub": (_ACCUMULATED, _ACCUMULATED, None, None, None),
        "Intrinsic_data_move_out2l1_nd2nz": (None, None, _WITH_BF16, _WITH_BF16, f"hif8,f8,{_WITH_BF16}"),
    },
}


def platform_tables_header() -> str:
    rows = (
        f'"{soc.name}", "{label}", "{key}", "{value}"'
        for soc in SOCS.values()
        for (label, key), value in _facts_of(soc).items()
        if value is not None
    )
    return generated_header(
        "namespace opsim {",
        "struct PlatformFact { const char* soc; const char* label; const char* key; const char* value; };",
        array("PlatformFact kPlatformFacts", rows),
        "}",
    )


def _facts_of(soc: Soc) -> dict[tuple[str, str], int | str | None]:
    column = _ARCHS.index(soc.arch)
    names_cube_cores = soc.arch in (*NEWER_ARCHS, Arch.DAV_3002)
    return {
        ("version", "SoC_version"): soc.full_name,
        ("version", "Short_SoC_version"): short_name(soc),
        ("version", "NpuArch"): int(soc.arch),
        ("SoCInfo", "ai_core_cnt"): soc.cube_cores,
        ("SoCInfo", "cube_core_cnt"): soc.cube_cores if names_cube_cores else None,
        ("SoCInfo", "vector_core_cnt"): 0 if soc.arch == Arch.DAV_1001 else soc.vector_cores,
        ("AICoreSpec", "ub_size"): soc.ub_bytes,
        **{(label, key): row[column] for label, section in _FACTS.items() for key, row in section.items()},
    }
