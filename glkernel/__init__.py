"""Python functions as WebGL 1 fragment shaders, checked against numpy."""
