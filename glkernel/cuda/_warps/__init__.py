"""Warps: each 32 consecutive threads of a block.

lanes       what their shuffles, votes and matches mean in a launch
undefined   follows a value that was shuffled from an absent lane, to where it is used
"""
