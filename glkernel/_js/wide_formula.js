// `WIDE_OPERATIONS` in _ir/target/arithmetic.py, as far as _export/pipelines.py lets them through.

import { toHalf } from "./wide_numbers.js";

const parts = (z) => (Array.isArray(z) ? z : [Number(z), 0]);

// Smith's method, as in Python and numpy.
function divide([a, b], [c, d]) {
  if (c === 0 && d === 0) throw new RangeError("division by zero in the pipeline's own arithmetic");
  if (Math.abs(c) < Math.abs(d)) [a, b, c, d] = [b, -a, d, -c];
  const ratio = d / c;
  const size = c + d * ratio;
  return [(a + b * ratio) / size, (b - a * ratio) / size];
}

const COMPLEX = {
  add: ([a, b], [c, d]) => [a + c, b + d],
  sub: ([a, b], [c, d]) => [a - c, b - d],
  mul: ([a, b], [c, d]) => [a * c - b * d, a * d + b * c],
  truediv: divide,
  neg: ([a, b]) => [-a, -b],
  abs: ([a, b]) => Math.hypot(a, b),
  eq: ([a, b], [c, d]) => BigInt(a === c && b === d),
  ne: ([a, b], [c, d]) => BigInt(a !== c || b !== d),
  exp: ([a, b]) => [Math.exp(a) * Math.cos(b), b && Math.exp(a) * Math.sin(b)],
};

// Python rounds the quotient of two ints only once, however long they are.
function longQuotient(a, b) {
  const scaled = a << 256n;
  const sticky = scaled % b ? (a < 0 === b < 0 ? 1n : -1n) : 0n;
  return Number((scaled / b) * 2n + sticky) / Number(1n << 257n);
}

const isLong = (a) => typeof a === "bigint" && a && a > -(2 ** 128) && a < 2 ** 128;

export const wideOperations = (narrow) => ({
  ...Object.fromEntries(
    Object.entries(COMPLEX).flatMap(([name, operation]) =>
      ["complex", "complex128"].map((type) => [`${name}_${type}`, (a, b) => operation(parts(a), parts(b))]),
    ),
  ),
  truediv: (a, b) => (isLong(a) && isLong(b) ? longQuotient(a, b) : narrow.truediv(a, b)),
  float16: (a) => toHalf(Number(a)),
  complex: (a, b) => [a, b],
  real: (a) => a[0],
  imag: (a) => a[1],
});
