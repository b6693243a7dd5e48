"""The ways to run a loop of a launch. `choice` lists them, and picks one."""
