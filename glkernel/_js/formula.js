// Evaluates the formulas of target/formula.py. Integers are BigInts, which are exact like Python's.

// In the order of `OPERATION_CODES` in _export/formulas.py.
const OPERATIONS = [
  (a, b) => a + b,
  (a, b) => a * b,
  (a, b) => (a < b ? a : b),
  (a, b) => (a > b ? a : b),
  (a, b) => BigInt(a <= b),
  (a, b) => b && a / b - BigInt((a % b) * b < 0),
  (a, b) => (b ? Number(a) / Number(b) : 0),
  (a, b) => 1n << ((BigInt(a > 1 ? (a - 1n).toString(2).length : 0) + b - 1n) / b),
  (a, b) => a - b,
];

// The slots are the inputs, the constants and then one for each step. A step is an operation and
// the slots of its two operands, of which a negative one counts back from the step's own.
export function evaluate({ constants, steps }, inputs) {
  const values = [...inputs, ...constants.map(BigInt)];
  const operand = (slot) => values[slot < 0 ? values.length + slot : slot];
  for (let i = 0; i < steps.length; i += 3) {
    values.push(OPERATIONS[steps[i]](operand(steps[i + 1]), operand(steps[i + 2])));
  }
  return values;
}
