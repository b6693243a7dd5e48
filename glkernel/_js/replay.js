// Runs a recorded pipeline. _export/pipelines.py writes what this reads.

import { whole } from "./formula.js";

function int32(number) {
  if (whole(number) && number !== BigInt.asIntN(32, number))
    throw new RangeError(`${number} does not fit in int32`);
  return number;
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

// Returns the results, each with one reference. A fault in any step spoils them all.
// `evaluate` is the module's own, which has all of its operations. `how` is as for `Runner.launch`.
export function* replay(
  runner,
  evaluate,
  { pipeline, kernels },
  arrays,
  scalars,
  { toRead, toPaint, waits },
) {
  const { plan, pending } = runner;
  const sizes = arrays.flatMap((array) => array.shape.map(BigInt));
  const value = evaluate(pipeline.formula, [...sizes, ...scalars]);
  const held = [
    ...arrays.map((array) => array.retain()),
    ...runner.session.constants(runner, pipeline.constants),
  ];
  let causes = arrays.flatMap((array) => array.status ?? []);
  try {
    for (const [step, index] of pipeline.order.entries()) {
      causes = causes.filter((cause) => !cause.settled || cause.error);
      const failed = causes.filter((cause) => cause.error);
      if (toRead || waits) yield* pending.throwIfFailed(failed);
      const command = pipeline.commands[index];
      const shape = command.shape.map((slot) => Number(int32(value(slot))));
      if (shape.some((extent) => extent < 0))
        throw new RangeError(`a step of the pipeline has shape [${shape}]`);
      const inputs = command.arrays.map((register) => held[register]);
      // Where the plan has the scalars' types, the runner checks them.
      const numbers = command.scalars.map((slot) => (plan.scalars ? value(slot) : int32(value(slot))));
      const last = step === pipeline.order.length - 1 && `${command.results}` === `${pipeline.results}`;
      const how = { toPaint: toPaint && last && !(waits ? causes : failed).length };
      const results =
        (command.reshape && view(inputs[0], shape)) ||
        (command.optional && unchanged(inputs.slice(-command.results.length), shape)) ||
        (yield* runner.launch(kernels[command.kernel], inputs, numbers, shape, how));
      command.results.forEach((register, i) => (held[register] = results[i]));
      const { status } = results[0];
      if (status && !causes.includes(status)) causes.push(status);
      for (const register of command.frees) {
        held[register].release();
        held[register] = null;
      }
      yield;
    }
    const status = yield* pending.add(causes);
    return pipeline.results.map((register) => ({ ...held[register], status }).retain());
  } finally {
    held.forEach((array) => array?.release());
  }
}
