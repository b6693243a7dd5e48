// Evaluates formulas, with the operations of _ir/target/arithmetic.py. Ints and bools are BigInts, which are
// exact like Python's. _export/formulas.py writes what this reads.
//
// An expression is postfix text. `a` to `z`, `#26` and so on are slots, and `A` to `Z` count back from the last.
// Digits are an int, and any other number is in parentheses. An operation is a symbol, or a name in brackets.

export const whole = (a) => typeof a === "bigint";
export const alike = (operation) => (a, b) =>
  whole(a) && whole(b) ? operation(a, b) : operation(Number(a), Number(b));
export const test = (operation) => (a, b) => BigInt(operation(a, b));

// A module that has named operations adds them.
export const OPERATIONS = {
  "+": alike((a, b) => a + b),
  "-": alike((a, b) => a - b),
  "*": alike((a, b) => a * b),
  "/": (a, b) => b && a / b - BigInt((a % b) * b < 0),
  ":": (a, b) => (b ? Number(a) / Number(b) : 0),
  "<": test((a, b) => a <= b),
  "=": test((a, b) => a <= b && a >= b),
  _: alike((a, b) => (b < a || Number.isNaN(b) ? b : a)),
  "^": alike((a, b) => (b > a || Number.isNaN(b) ? b : a)),
  "~": (a, b) => 1n << ((BigInt(a > 1 ? (a - 1n).toString(2).length : 0) + b - 1n) / b),
};

// A float's text always has a point or a letter.
export const parseNumber = (text) => (/^-?\d+$/.test(text) ? BigInt(text) : Number(text));

function compile(expression) {
  const stack = [];
  for (const [token, inside = token] of expression.matchAll(/[[(](.+?)[\])]|#?\d+|\S/g)) {
    const operation = OPERATIONS[inside];
    if (operation) {
      const [a, b] = stack.splice(-2);
      stack.push((values) => operation(a(values), b(values)));
    } else if (/[(\d]/.test(token[0])) {
      const number = parseNumber(inside);
      stack.push(() => number);
    } else {
      const slot = +(token.slice(1) || token.charCodeAt(0) - 97);
      stack.push((values) => values[slot < 0 ? values.length - 33 - slot : slot]);
    }
  }
  return stack[0];
}

const compiled = new Map();

// The slots are the inputs, and then one for each of the formula's expressions.
// Returns a function that gives the value of any further expression.
export function evaluate(formula, inputs) {
  const values = [...inputs];
  const value = (expression) => {
    if (!compiled.has(expression)) compiled.set(expression, compile(expression));
    return compiled.get(expression)(values);
  };
  for (const expression of formula) values.push(value(expression));
  return value;
}
