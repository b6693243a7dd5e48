// Errors carry the name of the Python exception that they stand for.

export function failure(name, message, details) {
  return Object.assign(new Error(message), { name }, details);
}

export const deviceError = (message, details) => failure("DeviceError", message, details);

// `words` finish a sentence about the renderer.
export function driverError(context, words) {
  const { gl } = context;
  const name = context.extension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER;
  return failure("DriverError", `${gl.getParameter(name)} ${words}`);
}
