// The operations that go by name in a formula. Only a pipeline, a default shape or a wide scalar has any.

import { alike, test, whole } from "./formula.js";

const real = (operation) => (a, b) => operation(Number(a), Number(b));

function divisor(b) {
  if (!b && !Number.isNaN(b)) throw new RangeError("division by zero in the pipeline's own arithmetic");
  return b;
}

// A float's zero takes the sign of the divisor.
function remainder(a, b) {
  const rest = a % divisor(b);
  if (rest) return rest < 0 !== b < 0 ? rest + b : rest;
  return whole(rest) || Number.isNaN(rest) ? rest : 0 * Math.sign(b);
}

// Where Math.pow parts from Python: 1 ** NaN, and what Python refuses.
function power(a, b) {
  if (a === 1 || (a === -1 && Math.abs(b) === Infinity)) return 1;
  const result = Math.pow(a, b);
  if (Number.isFinite(a) && Number.isFinite(b) && !Number.isFinite(result))
    throw new RangeError(`(${a}) ** ${b} is not a finite real number, in the pipeline's own arithmetic`);
  return result;
}

function guard(found, expected) {
  if (Object.is(found, expected)) return found;
  throw new RangeError(
    "this pipeline's Python chose its steps by the size or value of its arguments, and would " +
      "choose others for these. Export it with examples like them",
  );
}

const floordiv = alike((a, b) => {
  const rest = a % divisor(b);
  const below = rest && rest < 0 !== b < 0;
  if (whole(a)) return a / b - BigInt(below);
  const quotient = Math.round((a - rest) / b) - (below ? 1 : 0);
  return quotient === 0 ? 0 * (a / b) : quotient;
});

export const arithmetic = {
  truediv: real((a, b) => a / divisor(b)),
  floordiv,
  mod: alike(remainder),
  neg: (a) => -a,
  abs: (a) => (whole(a) ? (a < 0 ? -a : a) : Math.abs(a)),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  lshift: (a, b) => a << b,
  rshift: (a, b) => a >> b,
  lt: test((a, b) => a < b),
  gt: test((a, b) => a > b),
  ge: test((a, b) => a >= b),
  ne: test((a, b) => !(a <= b && a >= b)),
  pow: real(power),
  intpow: (a, b) => a ** b,
  float: (a) => Number(a),
  float32: (a) => Math.fround(Number(a)),
  guard,
  divide: (a, b) => a / b,
  ...Object.fromEntries(["sqrt", "exp", "log", "sin", "cos", "tan"].map((name) => [name, real(Math[name])])),
};
