"""The rewrites between the frontend and the printer, and their helpers. `compilation` lists them in order."""
