// Errors carry the name of the Python exception that they stand for.

export function failure(name, message, details) {
  return Object.assign(new Error(message), { name }, details);
}

export const deviceError = (message) => failure("DeviceError", message);
