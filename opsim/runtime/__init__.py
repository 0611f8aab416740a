"""The acl runtime: devices, memory, streams, events, error messages and logs."""
