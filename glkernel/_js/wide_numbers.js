// Takes a caller's numbers for the wide dtypes, and refuses those that would change on the way.

// A complex array has each real part and then its imaginary part.
export const WIDE_TYPES = {
  float16: globalThis.Float16Array ?? Float32Array,
  float64: Float64Array,
  complex64: Float32Array,
  complex128: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int64: BigInt64Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
};

// The nearest float16. Adding `shift` leaves a double only the places that it has.
export function toHalf(x) {
  const size = Math.abs(x);
  if (!(size < 65520)) return x * Infinity;
  const shift = 2 ** (Math.max(Math.floor(Math.log2(size)), -14) + 42);
  return Math.sign(x) * (size + shift - shift);
}

const ROUNDINGS = { float16: toHalf, float32: Math.fround, complex64: Math.fround };

function number(value, name) {
  if (["number", "boolean", "bigint"].includes(typeof value)) return Number(value);
  throw new TypeError(`${name} must hold numbers, not ${value === null ? value : typeof value}`);
}

const real = (value, dtype, name) => (ROUNDINGS[dtype] ?? Number)(number(value, name));

function integer(value, dtype, name) {
  if (typeof value !== "bigint" && !Number.isInteger(number(value, name))) {
    throw new TypeError(`${name} was exported as ${dtype}, but holds ${value}`);
  }
  const whole = BigInt(value);
  if (whole !== BigInt[dtype[0] === "u" ? "asUintN" : "asIntN"](dtype.match(/\d+/)[0], whole)) {
    throw new RangeError(`${name} holds ${value}, which is out of range for ${dtype}`);
  }
  if (typeof value === "number" && !Number.isSafeInteger(value)) {
    throw new RangeError(`${name} holds ${value}, which a number may have rounded. Pass a BigInt`);
  }
  return whole;
}

// `data` as the dtype's typed array. Unless the parameter `rounds`, every value must stay as it is.
// A float32 comes here only if it is `exact`, and no other narrow dtype does.
export function elements(data, { dtype, exact, rounds }, name) {
  const Type = WIDE_TYPES[dtype] ?? (exact && Float32Array);
  if (!Type) return;
  if (dtype === "float16") {
    if (data instanceof Uint16Array) {
      throw new TypeError(`${name} takes float16 values, not their bits. Pass a ${Type.name}`);
    }
    // It stands in for a Float16Array.
    if (data instanceof Float32Array) return new Type(data.map(toHalf));
  }
  if (data instanceof Type) return data;
  const converted = new Type(data.length);
  const [isInteger, isLong] = [/int/.test(dtype), /int64/.test(dtype)];
  for (let i = 0; i < data.length; i++) {
    const value = data[i];
    if (isInteger) {
      const whole = rounds ? BigInt(value) : integer(value, dtype, name);
      converted[i] = isLong ? whole : Number(whole);
      continue;
    }
    converted[i] = real(value, dtype, name);
    // These compare a BigInt with a number exactly, and let NaN pass.
    if (!rounds && (converted[i] < value || converted[i] > value)) {
      throw new TypeError(
        `${name} was exported as ${dtype}, which would round ${value}. ` +
          `Pass a ${Type.name}, or export with an example of another dtype`,
      );
    }
  }
  return converted;
}

// A scalar as formulas have it: a BigInt, a number, or the two parts of a complex number.
export function scalar(value, dtype, name) {
  if (/int/.test(dtype)) return integer(value, dtype, name);
  if (dtype[0] === "f") return real(value, dtype, name);
  const parts = value?.length === undefined ? [value, 0] : Array.from(value);
  if (parts.length !== 2) throw new TypeError(`${name} must be a number or [real, imaginary]`);
  return parts.map((part) => real(part, dtype, name));
}

const digits = (bits) => [0n, 16n, 32n, 48n].map((shift) => (bits >> shift) & 0xffffn);

// `split` in _ir/target/scalars.py. A pipeline's arithmetic may have left an int out of range.
export function split(value, type, name) {
  if (type === "float" || type === "bool") return [value];
  if (type === "int") return [integer(value, "int32", name)];
  if (type[0] === "c")
    return value.flatMap((part) => split(part, type === "complex64" ? "float" : "float64"));
  if (type === "float64") return [value, ...digits(new BigInt64Array(Float64Array.of(value).buffer)[0])];
  return [scalar(value, type, name), ...(/32|64/.test(type) ? digits(value) : [])];
}
