"""The part of `opsim-test sdk` that host code and its unit tests build against."""

from concurrent.futures import ThreadPoolExecutor

from opsim_harness.sources.compiling import Compiler
from opsim_harness.sources.units import Units, fallback_headers, surface_headers
from opsim_harness.toolchain import usable_cores

_FOR_PYTHON = "calls.cpp"  # A unit test has standalone/answers.cpp in its place.


def host_sdk_files(with_library: bool) -> dict[str, bytes]:
    """Give each file's content by its path in the SDK."""
    files = {f"include/{name}": text.encode() for name, text in surface_headers().items()}
    files |= {f"fallback/{name}": text.encode() for name, text in fallback_headers().items()}
    if with_library:
        compiler = Compiler()
        units = Units(compiler, opbase=None)
        runtime = [source for source in units.runtime if source.name != _FOR_PYTHON]
        sources = [*runtime, *units.built_in, *units.last_resort, *units.standalone]
        with ThreadPoolExecutor(usable_cores()) as threads:
            objects = threads.map(lambda source: compiler.compile(units.unit(source)).output, sources)
            files["lib64/libopsim_host.a"] = compiler.archive(list(objects)).read_bytes()
    return files
