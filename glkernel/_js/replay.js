// Runs a recorded pipeline. _export/pipelines.py writes what this reads.

import { evaluate, whole } from "./formula.js";

function int32(value) {
  if (whole(value) && value !== BigInt.asIntN(32, value))
    throw new RangeError(`${value} does not fit in int32`);
  return value;
}

// The same texels under another shape, unless padding would have to move.
function view(array, shape) {
  const [before, after] = [array.shape, shape].map((extents) => extents[extents.length - 1] ?? 1);
  if (!array.texels || (before !== after && (before % array.lanes || after % array.lanes))) return null;
  const rowTexels = before === after ? array.rowTexels : (array.rowTexels * after) / before;
  return [{ ...array, shape, rowTexels }.retain()];
}

// A pass of a reduction has nothing to do once its arrays have shrunk to its shape.
const unchanged = (arrays, shape) =>
  `${arrays[0].shape}` === `${shape}` && arrays.map((array) => array.retain());

// Returns the results, each with one reference. A fault in any step is thrown at once.
export function replay(runner, entry, arrays, scalars) {
  const { plan, storage } = runner;
  const { pipeline } = entry;
  const sizes = arrays.flatMap((array) => array.shape.map(BigInt));
  const values = evaluate(pipeline.formula, [...sizes, ...scalars], runner.operations);
  runner.throwIfFailed(arrays);
  runner.fault = null;
  entry.uploaded ??= pipeline.constants.map((constant) => storage.uploadConstant(constant));
  const held = [...arrays, ...entry.uploaded].map((array) => array.retain());
  try {
    for (const index of pipeline.order) {
      const command = pipeline.commands[index];
      const shape = command.shape.map((slot) => Number(int32(values[slot])));
      if (shape.some((extent) => extent < 0))
        throw new RangeError(`a step of the pipeline has shape [${shape}]`);
      const inputs = command.arrays.map((register) => held[register]);
      // Where the plan has the scalars' types, the runner checks them.
      const numbers = command.scalars.map((slot) => (plan.scalars ? values[slot] : int32(values[slot])));
      const results =
        (command.reshape && view(inputs[0], shape)) ||
        (command.optional && unchanged(inputs.slice(-command.results.length), shape)) ||
        runner.launch(entry.kernels[command.kernel], inputs, numbers, shape);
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
