// Finishes a launch whose loops the driver cut short, as _launch/long_loops.py does.
//
// A kernel from _export/long_loops.py runs threads for a slice of their loops. Their state has a row of
// floats for each. Between slices the host holds it, and drops the threads that have finished.

const FINISHED = -1;
// Iterations for each thread in one draw. It shrinks if neighbours use up the budget between them.
const ALLOWANCE = 15000;
// The values of state that are held at once.
const BATCH = 2 ** 18;
const SAMPLE = 4;

const position = (flat, shape) =>
  shape.map((extent, axis) => Math.floor(flat / shape.slice(axis + 1).reduce((a, b) => a * b, 1)) % extent);

// `decode` in _compiler/passes/state_rows.py, for a real number.
function decode(type, digits) {
  if (digits.length === 1) return digits[0];
  const bits = digits.reduce((sum, digit) => (sum << 16n) + BigInt(digit), 0n);
  if (type === "float64") return new Float64Array(BigInt64Array.of(bits).buffer)[0];
  return digits.length > 2 ? bits : Number(bits);
}

// The results of the failed `job`, or nothing if it has an `error` that stands.
export function* resume(runner, index, job, arrays, scalars, types) {
  const { storage, pending, plan, tier } = runner;
  const slices = plan.slices[index];
  const causes = arrays.flatMap((array) => array.status ?? []);
  yield* pending.settle(causes);
  if (!tier.kernels[slices?.kernel] || causes.some((cause) => cause.error)) return;
  job.error = yield* pending.diagnose(job);
  if (!pending.cutShort.has(job.error)) return;

  const { shape } = job;
  const { columns } = slices;
  let allowance = ALLOWANCE;
  // Each of `threads` has its `number` and its `state`.
  function* advance(threads) {
    const count = threads.length;
    const indices = new Int32Array(Math.max(shape.length, 1) * count);
    const state = new Float32Array(count * columns);
    threads.forEach((thread, i) => {
      position(thread.number, shape).forEach((at, axis) => (indices[axis * count + i] = at));
      state.set(thread.state, i * columns);
    });
    const held = [];
    try {
      held.push(yield* storage.upload("int32", [indices.length / count, count], indices));
      held.push(yield* storage.upload("float32", [count, columns], state));
      const numbers = [...scalars, ...[...shape, allowance].map(BigInt)];
      held.push(...(yield* runner.launch(slices.kernel, [...arrays, ...held], numbers, [count])));
      const [next] = yield* runner.read([held[2]]);
      threads.forEach((thread, i) => (thread.state = next.subarray(i * columns, (i + 1) * columns)));
    } catch (error) {
      if (pending.cutShort.has(error) && (allowance >>= 2)) return;
      if (error.thread) {
        const thread = position(threads[error.thread[0]].number, shape);
        error.message = error.message.replace(
          `thread (${error.thread})\n`,
          `thread (${thread.join(", ")})\n`,
        );
        error.thread = thread;
      }
      throw error;
    } finally {
      held.forEach((array) => array.release());
    }
  }
  function* run(threads) {
    for (let round = 1; (threads = threads.filter(({ state }) => state[0] !== FINISHED)).length; round++) {
      // An endless thread reaches `max_iterations` far sooner without the others, so now and then a few go ahead.
      const stride = Math.ceil(threads.length / SAMPLE);
      if (stride > 1 && round > 8 && !(round & (round - 1)))
        yield* run(threads.filter((_, i) => i % stride === 0));
      else yield* advance(threads);
    }
  }

  const total = shape.reduce((a, b) => a * b, 1);
  const batch = Math.ceil(Math.min(BATCH, storage.maxSize ** 2 / 4) / columns / 4);
  const tables = slices.results.map(() => []);
  try {
    for (let first = 0; first < total; first += batch) {
      const threads = Array.from({ length: Math.min(batch, total - first) }, (_, i) => ({
        number: first + i,
        state: [],
      }));
      yield* run(threads);
      for (const { state } of threads)
        for (const [i, values] of slices.results.entries())
          for (const [type, start, stop] of values)
            tables[i].push(decode(type, [...state.subarray(start, stop)]));
    }
  } catch (error) {
    if (runner.context.broken) throw error;
    // With no room to resume, the first error stands.
    if (error.thread) pending.told.delete((job.error = error));
    return;
  }
  const results = [];
  for (const [i, table] of tables.entries()) {
    const surface = job.surfaces[i];
    results.push(
      yield* storage.upload(surface.dtype, surface.shape, types[surface.dtype]?.from(table) ?? table),
    );
  }
  return results;
}
