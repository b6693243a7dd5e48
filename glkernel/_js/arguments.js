// Checks a call's arguments against the types that were fixed at export.

import { ARRAY_TYPES, product } from "./arrays.js";
import { parseNumber } from "./formula.js";
import { finish } from "./tasks.js";

// Modules that share a context take each other's handles, so the key is global and has a version.
export const HANDLE = Symbol.for("glkernel.handle.1");

const RANGES = { int32: [-(2 ** 31), 2 ** 31 - 1], uint8: [0, 255], bool: [0, 1] };
const SCALAR_DTYPES = { float: "float32", int: "int32", bool: "bool" };

// A call that must not block copies an array up to this length at once, and reads a longer one over several tasks.
const READ_AT_ONCE = 2 ** 18;
// It checks and converts this many numbers between two chances to pause.
const CHUNK = 2 ** 12;

const isList = (value) => Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value);

export function checkShape(given, rank, what) {
  const shape = isList(given) ? Array.from(given) : [given];
  if (shape.length !== rank || !shape.every((n) => Number.isInteger(n) && n >= 0 && n < 2 ** 31)) {
    throw new TypeError(`${what} must be ${rank} whole number(s) from 0 to 2147483647, not [${shape}]`);
  }
  return shape;
}

function checkNumber(value, dtype, name) {
  if (!["number", "boolean", "bigint"].includes(typeof value)) {
    throw new TypeError(`${name} must hold numbers, not ${value === null ? value : typeof value}`);
  }
  const number = Number(value);
  if (dtype === "float32") return number;
  if (!Number.isInteger(number)) throw new TypeError(`${name} was exported as ${dtype}, but holds ${value}`);
  if (number < RANGES[dtype][0] || number > RANGES[dtype][1]) {
    throw new RangeError(`${name} holds ${value}, which is out of range for ${dtype}`);
  }
  return number;
}

// An element takes two `parts` of the data if it is complex.
function hostArray(value, type, name) {
  const { rank, parts = 1 } = type;
  const { data, shape: given } = isList(value)
    ? { data: value, shape: [Math.ceil(value.length / parts)] }
    : (value ?? {});
  if (!isList(data) || !given) {
    const hint = rank === 3 ? ". It takes an image only if its example was uint8" : "";
    throw new TypeError(`${name} must be { data, shape } or the result of launch${hint}`);
  }
  const shape = checkShape(given, rank, `the shape of ${name}`);
  const length = parts * product(shape);
  if (data.length !== length) {
    const which = parts > 1 ? " real and imaginary parts" : "";
    throw new RangeError(`${name} has ${data.length} elements, but shape [${shape}] takes ${length}${which}`);
  }
  return [shape, data];
}

function convert(data, type, name, wide) {
  const { dtype } = type;
  const converted = wide?.elements(data, type, name);
  if (converted) return converted;
  const Type = ARRAY_TYPES[dtype];
  if (data instanceof Type && dtype !== "bool") return data;
  if (dtype === "float32" && ArrayBuffer.isView(data)) return new Type(data);
  const elements = new Type(data.length);
  for (let i = 0; i < data.length; i++) elements[i] = checkNumber(data[i], dtype, name);
  return elements;
}

function* convertInChunks(data, type, name, wide) {
  const { length } = data;
  let elements;
  for (let start = 0; start < length; start += CHUNK) {
    const part = (data.subarray ?? data.slice).call(data, start, start + CHUNK);
    const converted = convert(part, type, name, wide);
    if (converted === part) return data;
    (elements ??= new converted.constructor(length)).set(converted, start);
    yield;
  }
  return elements;
}

// The array on the device, or for a long one and a patient caller, its `shape` and a way to `upload` it.
function upload({ context, storage, wide }, value, type, name) {
  const [shape, given] = hostArray(value, type, name);
  const { length } = given;
  const later = context.patient && length > CHUNK;
  const data = later && length <= READ_AT_ONCE ? given.slice() : given;
  if (!later) return finish(storage.upload(type.dtype, shape, convert(data, type, name, wide)));
  const checkLength = () => {
    if (data.length !== length)
      throw new TypeError(`${name} was resized or transferred before it had been read`);
  };
  return {
    shape,
    *upload() {
      try {
        checkLength();
        return yield* storage.upload(type.dtype, shape, yield* convertInChunks(data, type, name, wide));
      } finally {
        checkLength();
      }
    },
  };
}

// The array that `value` stands for, with one more reference. `session` is as in session.js.
function deviceArray(session, value, type, name) {
  const { dtype, rank } = type;
  const held = value?.[HANDLE]?.(session);
  if (held) {
    if (held.dtype !== dtype || held.shape.length !== rank) {
      throw new TypeError(
        `${name} must be ${dtype} of rank ${rank}, not ${held.dtype} of shape [${held.shape}]`,
      );
    }
    const usable = held.gl === session.gl && held.lanes === session.storage.encodings[dtype].lanes;
    if (usable) return held.retain();
    value = value.read();
  }
  const image = (value?.texture && !value.data ? session.textures : session.pixels)?.upload(
    session,
    value,
    type,
    name,
  );
  return image ?? upload(session, value, type, name);
}

// Appends the call's arrays and scalars, in the order in which programs take them.
export function bind(session, parameters, args, arrays, scalars) {
  const take = (value, type, name) => {
    if (Array.isArray(type)) {
      if (!isList(value) || value.length !== type.length) {
        throw new TypeError(`${name} must be an array of ${type.length} items`);
      }
      type.forEach((item, index) => take(value[index], item, `${name}[${index}]`));
    } else if (type.dtype) {
      arrays.push(deviceArray(session, value, type, name));
    } else if (!SCALAR_DTYPES[type]) {
      scalars.push(session.wide.scalar(value, type, name));
    } else {
      const number = checkNumber(value, SCALAR_DTYPES[type], name);
      scalars.push(type === "float" ? number : BigInt(number));
    }
  };
  if (args.length > parameters.length) {
    const names = parameters.map(({ name }) => name).join(", ");
    throw new TypeError(`expected ${parameters.length} argument(s) (${names}), but got ${args.length}`);
  }
  parameters.forEach(({ name, type, preset }, index) => {
    // It is compiled in, and keeps its place so that a call reads as it does in Python.
    if (type.static !== undefined) {
      if (args[index] === undefined || `${args[index]}` === `${type.static}`) return;
      throw new RangeError(`${name} is static, and was exported as ${type.static}, not ${args[index]}`);
    }
    // JSON has no infinity, so defaults are text.
    const parse = (text) => (Array.isArray(text) ? text.map(parse) : parseNumber(text));
    if (args[index] === undefined && !preset) throw new TypeError(`argument ${name} is missing`);
    take(args[index] === undefined ? parse(preset) : args[index], type, name);
  });
}
