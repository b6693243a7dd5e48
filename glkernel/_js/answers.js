// Runs a module's known-answer tests on the device. _export/answers.py writes what this reads.

import { ARRAY_TYPES, product } from "./arrays.js";
import { drawChecked } from "./checks.js";
import { driverError } from "./errors.js";
import { parseNumber } from "./formula.js";
import { inChunks } from "./tasks.js";

// Twice as many iterations as any thread with a known answer needs.
const ALLOWANCE = 4096;

// `Fill.array` in _export/samples.py.
function* generateArray(storage, [dtype, shape, low, span, step, every, given], seed) {
  const length = product(shape) * (dtype.startsWith("complex") ? 2 : 1);
  const elements = new (ARRAY_TYPES[dtype] ?? Float64Array)(length);
  const element = (i) => {
    if (given.length && i % every === 0) return Number(given[(i / every) % given.length]);
    const bits = Math.imul(i + 7919 * seed + 1, 0x9e3779b1);
    const fraction = (Math.imul(bits ^ (bits >>> 15), 0x85ebca6b) >>> 0) / 2 ** 32;
    return (low + Math.floor(fraction * span)) * step;
  };
  yield* inChunks(length, (start, stop) => {
    for (let i = start; i < stop; i++) elements[i] = element(i);
  });
  return yield* storage.upload(dtype, shape, elements);
}

// The program's results, or nothing if it does not take this call on this device.
// Other threads than those with answers may fail, so no draw is searched for faults.
function* results(runner, index, program, { shape, fills, scalars }) {
  const { context, storage } = runner;
  const job = { arrays: [] };
  try {
    for (const [seed, fill] of fills.entries()) job.arrays.push(yield* generateArray(storage, fill, seed));
    Object.assign(job, runner.newJob(index, job.arrays, scalars.map(parseNumber), shape));
    const needed = [...program.assumes, ...program.requirements.map(([holds]) => holds)];
    if (!needed.every(job.value)) return;
    runner.allocateSurfaces(job, program);
    for (const pass of program.passes) {
      const control = [Math.min(ALLOWANCE, program.max_iterations), 0];
      drawChecked(context, { ...(yield* runner.wholeDraw(job, program, pass)), control });
    }
    const all = [];
    for (const result of program.results) all.push((yield* storage.download(job.surfaces[result]))[0]);
    return all;
  } catch (error) {
    if (error.name !== "LimitError") throw error;
  } finally {
    job.arrays.forEach((array) => array.release());
  }
}

// A description of the first wrong answer, if there is one.
function* firstWrongAnswer(runner, index, program, test) {
  const all = yield* results(runner, index, program, test);
  let position = 0;
  for (const [i, text] of all ? test.values.entries() : []) {
    const data = all[test.results[i]];
    position += test.strides[i];
    const float = data.constructor.name.startsWith("Float");
    const [found, wanted] = [data[position], data.constructor.of(text)[0]];
    const isNear =
      float && isFinite(wanted) && Math.abs(found - wanted) <= Math.abs(wanted) / 2 ** test.bits[i];
    if (isNear || Object.is(found, wanted)) continue;
    const { shape, labels, fills, title } = test;
    const flat = Math.floor((position * product(shape)) / data.length);
    const thread = shape.map((extent, axis) => Math.floor(flat / product(shape.slice(axis + 1))) % extent);
    const operands = () => fills.map(([, , , , , , given]) => given[flat % given.length]).join(" and ");
    const what = labels ? `${labels[Math.floor((flat * labels.length) / shape[0])]} of ${operands()}` : title;
    const shown = data instanceof Float32Array ? +found.toPrecision(9) : found;
    return `${what}, in thread (${thread.join(", ")}): the device gives ${shown}, the reference ${text}`;
  }
}

// The DriverError or DeviceError that rules out this variant of a kernel, if any.
// With `lenient`, a device may turn out to lack NaN or inf, unless a test requires it.
export function* selfTest(runner, index, variant, lenient) {
  const { context, storage, plan } = runner;
  const program = plan.programs[variant];
  try {
    for (const test of program.tests.map((number) => plan.tests[number])) {
      if (test.uses.some((value) => storage.lacking.has(value))) continue;
      const words = yield* firstWrongAnswer(runner, index, program, test);
      if (words && (test.required || !lenient)) return driverError(context, `is wrong about ${words}`);
      if (words) test.uses.forEach((value) => storage.lacking.add(value));
    }
  } catch (error) {
    if (error.name !== "DeviceError" || context.broken) throw error;
    return error;
  }
}
