"""Finding CANN's shared libraries, in the order in which CANN itself looks."""

import os
import platform
from pathlib import Path

_USUAL_HOMES = ("/usr/local/Ascend/cann", "/usr/local/Ascend/ascend-toolkit/latest")
_CUSTOM = "op_api/lib/libcust_opapi.so"
_REPOSITORIES = ("math", "nn", "cv", "transformer", "oam", "legacy")


def cann_home() -> Path | None:
    named = os.environ.get("ASCEND_HOME_PATH") or os.environ.get("ASCEND_TOOLKIT_HOME")
    return Path(named) if named else next((Path(home) for home in _USUAL_HOMES if os.path.isdir(home)), None)


def installed_libraries() -> list[Path]:
    """Operator libraries by priority, then the runtime's. Empty if there is no CANN."""
    home = cann_home()
    if home is None:
        return []
    lib64, opp = home / "lib64", Path(os.environ.get("ASCEND_OPP_PATH") or home / "opp")
    custom = [
        Path(folder) / _CUSTOM for folder in os.environ.get("ASCEND_CUSTOM_OPP_PATH", "").split(":") if folder
    ]
    vendors = [opp / "vendors" / vendor / _CUSTOM for vendor in _vendors(opp / "vendors/config.ini")]
    latest = home / "opp_latest" if (home / "opp_latest").exists() else opp
    # The all-in-one library must not be mixed with those of single repositories.
    built_in = _first_present(
        [lib64 / f"libopapi_{name}.so" for name in _REPOSITORIES],
        [latest / f"built-in/op_impl/ai_core/tbe/op_api/lib/linux/{platform.machine()}/libopapi.so"],
        [lib64 / "libopapi.so"],
    )
    runtime = _first_present([lib64 / "libacl_rt.so"], [lib64 / "libascendcl.so"])
    return _first_present([*custom, *vendors, *built_in, lib64 / "libnnopbase.so", *runtime])


def _first_present(*choices: list[Path]) -> list[Path]:
    return next((present for paths in choices if (present := [path for path in paths if path.is_file()])), [])


def _vendors(config: Path) -> list[str]:
    lines = config.read_text("utf-8-sig", errors="replace").splitlines() if config.is_file() else []
    pairs = (line.partition("=") for line in lines)
    listed = next((value for key, _, value in pairs if key.strip() == "load_priority"), "")
    return [vendor.strip() for vendor in listed.split(",") if vendor.strip()]
