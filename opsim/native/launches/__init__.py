"""From a launch in real host code to steps of a plan, with its real tiling and inference checked."""
