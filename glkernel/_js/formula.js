// Evaluates a formula, with the operations of _ir/target/arithmetic.py. Ints and bools are BigInts, which are
// exact like Python's.

export const whole = (a) => typeof a === "bigint";
const alike = (operation) => (a, b) =>
  whole(a) && whole(b) ? operation(a, b) : operation(Number(a), Number(b));
const real = (operation) => (a, b) => operation(Number(a), Number(b));
const test = (operation) => (a, b) => BigInt(operation(a, b));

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

const OPERATIONS = {
  add: alike((a, b) => a + b),
  sub: alike((a, b) => a - b),
  mul: alike((a, b) => a * b),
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
  le: test((a, b) => a <= b),
  gt: test((a, b) => a > b),
  ge: test((a, b) => a >= b),
  eq: test((a, b) => a <= b && a >= b),
  ne: test((a, b) => !(a <= b && a >= b)),
  pow: real(power),
  intpow: (a, b) => a ** b,
  min: alike((a, b) => (b < a || Number.isNaN(b) ? b : a)),
  max: alike((a, b) => (b > a || Number.isNaN(b) ? b : a)),
  float: (a) => Number(a),
  float32: (a) => Math.fround(Number(a)),
  guard,
  floordiv_or_zero: (a, b) => b && floordiv(a, b),
  truediv_or_zero: (a, b) => (b ? Number(a) / Number(b) : 0),
  divide: (a, b) => a / b,
  root2: (a, b) => 1n << ((BigInt(a > 1 ? (a - 1n).toString(2).length : 0) + b - 1n) / b),
  ...Object.fromEntries(["sqrt", "exp", "log", "sin", "cos", "tan"].map((name) => [name, real(Math[name])])),
};

// The slots are the inputs, the constants and then one for each step. A float constant is its text in
// an array. A step is a position in `operations` and the slots of its two operands, of which a negative one
// counts back from the step's own.
// `extend` may add operations.
export function evaluate({ constants, operations, steps }, inputs, extend) {
  const known = extend?.(OPERATIONS) ?? OPERATIONS;
  const values = [...inputs, ...constants.map((c) => (Array.isArray(c) ? Number(c[0]) : BigInt(c)))];
  const operand = (slot) => values[slot < 0 ? values.length + slot : slot];
  for (let i = 0; i < steps.length; i += 3) {
    values.push(known[operations[steps[i]]](operand(steps[i + 1]), operand(steps[i + 2])));
  }
  return values;
}
