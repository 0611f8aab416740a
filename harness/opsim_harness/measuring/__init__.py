"""Coverage: of the simulator's host files with coverage.py, and of a user's C++ with gcov."""
