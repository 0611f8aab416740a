"""The devices that cases can run on."""
