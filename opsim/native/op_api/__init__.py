"""A hand-written aclnn API: its headers, its objects, and running its two phases."""
