"""From a Python function to a `Program`: the frontend, the passes and the printer."""
