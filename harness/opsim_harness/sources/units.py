"""How each file is compiled: opsim's headers, the user's include folders, and the flags."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path

from opsim.cfront.sources import headers as acl_headers
from opsim.native.op_api.surface import surface as api_surface
from opsim.native.op_host.surface import surface as host_surface
from opsim.native.surface import Surface
from opsim_cases.errors import InputError
from opsim_harness.sources.cache import cached_texts
from opsim_harness.sources.compiling import Compiler, Unit
from opsim_harness.sources.finding import checkout_of, declared_dependencies, kind_of
from opsim_harness.sources.model import Layer
from opsim_harness.toolchain import cache_key

OPBASE_REMEDY = "Run `git clone https://gitcode.com/cann/opbase.git`, and name that folder with --opbase."
_OF_AN_OPERATOR = ("", "op_api", "op_host", "op_host/op_api", "op_kernel")
_OF_A_CHECKOUT = """
    . common/inc common/inc/op_api common/inc/op_host common/inc/external
    common/include common/include/external common/include/op_api common/stub/op_api
    matmul conv vfusion mc2 mc2/common mc2/common/inc mc2/3rd common/stub/op_tiling
"""
_OF_OPBASE = ("include", "include/op_common", "include/op_common/op_host", "pkg_inc", "pkg_inc/op_common")
_OPBASE_MARK = "pkg_inc/op_common/atvoss"
_LAST_RESORT, _STANDALONE = "last_resort/", "standalone/"


def surfaces() -> dict[Layer, Surface]:
    return {"host": host_surface(), "api": api_surface()}


def surface_headers() -> dict[str, str]:
    """Give every header that host code may include, apart from the fallbacks."""
    # A header of a built-in operator is the user's own to supply.
    acl = {name: text for name, text in acl_headers().items() if name.startswith(("acl/", "aclnn/"))}
    return acl | {name: text for surface in surfaces().values() for name, text in surface.headers.items()}


def surfaces_digest() -> str:
    """Digest the headers and the runtime, on which branch totals and messages depend."""
    return cache_key(surfaces())[:12]


def fallback_headers() -> dict[str, str]:
    return {name: text for surface in surfaces().values() for name, text in surface.fallback_headers.items()}


def find_opbase(given: str | None, folder: Path) -> Path | None:
    """Use the checkout that was named, or look where the vendor's build keeps one and beside the source."""
    if given is not None:
        if not Path(given, _OPBASE_MARK).is_dir():
            raise InputError(f"--opbase {given}: it is no checkout of opbase, since it has no {_OPBASE_MARK}")
        return Path(given).resolve()
    root = checkout_of(folder) or folder
    places = ("third_party/opbase", "../opbase", "../ops-base", "../../ops-base")
    return next(((root / each).resolve() for each in places if (root / each / _OPBASE_MARK).is_dir()), None)


class Units:
    def __init__(self, compiler: Compiler, opbase: Path | None) -> None:
        self._compiler, self.opbase = compiler, opbase
        self.headers, self._fallback_headers = (
            cached_texts(surface_headers()),
            cached_texts(fallback_headers()),
        )
        self._layers: dict[Path, Layer] = {}  # of opsim's own sources
        self.runtime: list[Path] = []
        self.built_in: list[Path] = []  # These are used in preference to the checkout's.
        self.last_resort: list[Path] = []
        self.standalone: list[Path] = []  # for a program that runs with no simulator
        for layer, surface in surfaces().items():
            self.runtime += self._written(surface.runtime, layer).values()
            for name, path in self._written(surface.fallback_runtime, layer).items():
                if name.startswith(_LAST_RESORT):
                    self.last_resort.append(path)
                elif name.startswith(_STANDALONE):
                    self.standalone.append(path)
                else:
                    self.built_in.append(path)
        self.prefix = functools.cache(self._prefix)

    def is_ours(self, source: Path) -> bool:
        return source in self._layers

    def layer_of(self, source: Path) -> Layer:
        return self._layers.get(source) or ("api" if kind_of(source) == "api" else "host")

    def unit(self, source: Path, own_folders: Iterable[Path] | None = None, context: str = "") -> Unit:
        """Describe a file's compilation. With `own_folders` it is the user's own, and is instrumented."""
        folders = [self._fallback_headers]
        if not self.is_ours(source):
            folders = self.include_folders(source, own_folders or (), with_stand_ins=True)
        flags = (*self.prefix(self.layer_of(source)), *(f"-I{each}" for each in folders))
        return Unit(source, flags if own_folders is None else (*flags, "--coverage"), context)

    def plain_unit(self, source: Path) -> Unit:
        return Unit(source, ())

    @functools.cached_property
    def header_text(self) -> str:
        return "\n".join((surface_headers() | fallback_headers()).values())

    def include_folders(
        self, source: Path, own_folders: Iterable[Path], with_stand_ins: bool = False
    ) -> list[Path]:
        """List the user's folders in order, and on request that of our stand-ins for their headers."""
        home = next((each for each in source.parents[:4] if _is_operator(each)), source.parent)
        own = [*(home / name for name in _OF_AN_OPERATOR), *own_folders]
        shared = []
        if checkout := checkout_of(source):
            shared += [*(checkout / name for name in _OF_A_CHECKOUT.split()), home.parent]
            shared += [each / "op_host" for each in declared_dependencies(home)]
        of_toolkit = [self.opbase / name for name in _OF_OPBASE] if self.opbase else []
        of_toolkit += [self._fallback_headers] * with_stand_ins
        # For op_host, the vendor's build lets opbase's headers hide the checkout's of the same name.
        is_host = self.layer_of(source) == "host"
        folders = [*own, *of_toolkit, *shared] if is_host else [*own, *shared, *of_toolkit]
        return [folder for folder in dict.fromkeys(folders) if folder.is_dir()]

    def _prefix(self, layer: Layer) -> tuple[str, ...]:
        """Give the flags that all of a layer's files share. The first call precompiles its header."""
        surface = surfaces()[layer]
        flags = (*self._compiler.checking_flags, *surface.flags, f"-I{self.headers}")
        return *flags, *self._compiler.precompile(f'#include "{surface.precompiled}"\n', flags)

    def _written(self, texts: Mapping[str, str], layer: Layer) -> dict[str, Path]:
        folder = cached_texts(texts)
        sources = {name: folder / name for name in texts if name.endswith(".cpp")}
        self._layers |= dict.fromkeys(sources.values(), layer)
        return sources


def _is_operator(folder: Path) -> bool:
    return folder.name != "op_host" and any((folder / name).is_dir() for name in ("op_host", "op_api"))
