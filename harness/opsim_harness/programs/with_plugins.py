"""The simulator's process for a program that runs by itself and calls operators of plugins."""

import sys

from opsim.cfront.standalone import main
from opsim_cases.errors import InputError
from opsim_harness.plugin_loading import load_plugins

if __name__ == "__main__":
    try:
        load_plugins(sys.argv[1:])
    except InputError as error:
        sys.exit(f"opsim: {error}")
    main()
