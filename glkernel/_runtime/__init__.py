"""Devices, arrays and draws: everything that happens after a kernel is compiled."""
