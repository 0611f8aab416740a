"""What each command of `opsim-test` does. `cli` holds their options."""
