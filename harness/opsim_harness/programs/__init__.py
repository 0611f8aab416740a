"""C and C++ programs: building the SDK, running a program on the simulator, and exporting cases as one."""
