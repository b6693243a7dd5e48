"""Workloads that the compiler was not tuned on. Those defined here are reported apart from the means.

One that has guided a change to the compiler moves to the file of its field.
"""
