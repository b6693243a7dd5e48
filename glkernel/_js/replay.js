// Runs a recorded pipeline. _export/pipelines.py writes what this reads.

// The operations of _symbols.py, as Python does them. Ints and bools are BigInts.
const whole = (a) => typeof a === "bigint";
const alike = (operation) => (a, b) =>
  whole(a) && whole(b) ? operation(a, b) : operation(Number(a), Number(b));
const real = (operation) => (a, b) => operation(Number(a), Number(b));
const test = (operation) => (a, b) => BigInt(operation(a, b));

function divisor(b) {
  if (!b && !Number.isNaN(b)) throw new RangeError("division by zero in the pipeline's own arithmetic");
  return b;
}

function remainder(a, b) {
  const rest = a % divisor(b);
  return rest && rest < 0 !== b < 0 ? rest + b : rest;
}

// Where Math.pow parts from Python: 1 ** NaN, and what Python refuses.
function power(a, b) {
  if (a === 1 || (a === -1 && Math.abs(b) === Infinity)) return 1;
  const result = Math.pow(a, b);
  if (Number.isFinite(a) && Number.isFinite(b) && !Number.isFinite(result))
    throw new RangeError(`(${a}) ** ${b} is not a finite real number, in the pipeline's own arithmetic`);
  return result;
}

const OPERATIONS = {
  add: alike((a, b) => a + b),
  sub: alike((a, b) => a - b),
  mul: alike((a, b) => a * b),
  truediv: real((a, b) => a / divisor(b)),
  floordiv: alike((a, b) => (whole(a) ? (a - remainder(a, b)) / b : Math.round((a - remainder(a, b)) / b))),
  mod: alike(remainder),
  neg: (a) => -a,
  abs: (a) => (a < 0 ? -a : a),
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
  min: alike((a, b) => (whole(a) ? (a < b ? a : b) : Math.min(a, b))),
  max: alike((a, b) => (whole(a) ? (a > b ? a : b) : Math.max(a, b))),
  float: Number,
  ...Object.fromEntries(["sqrt", "exp", "log", "sin", "cos", "tan"].map((name) => [name, real(Math[name])])),
};

function evaluate({ terms, guards }, inputs) {
  const values = [];
  for (const [op, a, b] of terms) {
    if (op === "input") values.push(inputs[a]);
    else if (op === "const") values.push(b ? BigInt(a) : Number(a));
    else values.push(OPERATIONS[op](values[a], values[b]));
    const expected = guards[values.length - 1];
    if (expected !== undefined && Number(values[values.length - 1]) !== Number(expected)) {
      throw new RangeError(
        "this pipeline's Python chose its steps by the size or value of its arguments, and would " +
          "choose others for these. Export it with examples like them",
      );
    }
  }
  return values;
}

function int32(value) {
  if (whole(value) && value !== BigInt.asIntN(32, value))
    throw new RangeError(`${value} does not fit in int32`);
  return value;
}

// The same texels under another shape, unless padding would have to move.
function view(array, shape) {
  const [before, after] = [array.shape, shape].map((extents) => extents[extents.length - 1] ?? 1);
  if (!array.texels || (before !== after && (before % array.lanes || after % array.lanes))) return null;
  return [{ ...array, shape, rowTexels: Math.ceil(after / array.lanes) }.retain()];
}

// Returns the results, each with one user. A fault in any step is thrown at once.
export function replay(runner, arrays, scalars) {
  const { pipeline } = runner.plan;
  const values = evaluate(pipeline, [...arrays.flatMap((array) => array.shape.map(BigInt)), ...scalars]);
  runner.vouchFor(arrays);
  runner.fault = null;
  runner.constants ??= pipeline.constants.map(({ dtype, shape, base64 }) => {
    const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
    return runner.storage.upload(dtype, shape, dtype.endsWith("32") ? new Int32Array(bytes.buffer) : bytes);
  });
  const held = [...arrays, ...runner.constants].map((array) => array.retain());
  try {
    for (const index of pipeline.order) {
      const command = pipeline.commands[index];
      const shape = command.shape.map((slot) => Number(int32(values[slot])));
      if (shape.some((extent) => extent < 0))
        throw new RangeError(`a step of the pipeline has shape [${shape}]`);
      const inputs = command.arrays.map((register) => held[register]);
      const numbers = command.scalars.map((slot) => int32(values[slot]));
      const results =
        (command.reshape && view(inputs[0], shape)) || runner.launch(command.kernel, inputs, numbers, shape);
      command.results.forEach((register, i) => (held[register] = results[i]));
      for (const register of command.frees) {
        held[register].release();
        held[register] = null;
      }
      if (runner.fault) break;
    }
    runner.settle();
    if (runner.fault) throw runner.fault;
    return pipeline.results.map((register) => held[register].retain());
  } finally {
    held.forEach((array) => array?.release());
  }
}
