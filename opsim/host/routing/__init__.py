"""Which engine runs a kernel, and which tiler cuts its work."""
