// The functions that an exported module hands to its user.

import { HANDLE, bind, checkShape } from "./arguments.js";
import { deviceError } from "./errors.js";
import { OPERATIONS, evaluate } from "./formula.js";
import { newHandle } from "./handles.js";
import { unpack } from "./packing.js";
import { statusesOf } from "./pending.js";
import { UNSHARED, connect } from "./session.js";
import { finishLater } from "./tasks.js";

const PLAN_VERSION = 4;

function defaultShape({ formula, slots }, arrays, scalars) {
  try {
    const value = evaluate(formula, [...arrays.flatMap((array) => array.shape.map(BigInt)), ...scalars]);
    return slots.map(value).map(Number);
  } catch {
    throw new TypeError("these arguments have no default shape, so the last must be { shape }");
  }
}

// Runs a kernel or pipeline. `how.finish` makes what is returned of its results, and if `how.waits`, any
// fault is thrown first. The rest of `how` is for `Runner.launch`.
function* call(session, entry, args, how) {
  const { runner, replay } = session;
  const { pipeline, parameters } = entry;
  let { options } = how;
  if (args.length > parameters.length && args[args.length - 1] === undefined) args.pop();
  const last = args[args.length - 1];
  if (!pipeline && last?.shape !== undefined && !last.data && !last.texture && !last[HANDLE])
    options = args.pop();
  if (!pipeline && !options && !entry.default_shape)
    throw new TypeError("the last argument must be { shape }");
  const [arrays, scalars, results] = [[], [], []];
  try {
    bind(session, parameters, args, arrays, scalars);
    const wanted = pipeline || (options ? options.shape : defaultShape(entry.default_shape, arrays, scalars));
    const shape = pipeline || checkShape(wanted, entry.rank, "shape");
    yield;
    for (const [i, array] of arrays.entries()) if (array.upload) arrays[i] = yield* array.upload();
    if (pipeline) results.push(...(yield* replay(runner, evaluate, entry, arrays, scalars, how)));
    else {
      if (entry.tables) arrays.push(...session.constants(runner, entry.tables));
      results.push(...(yield* runner.launch(entry.kernels[0], arrays, scalars, shape, how)));
    }
    if (how.waits) yield* runner.pending.throwIfFailed(statusesOf(results));
    const finished = yield* how.finish(session, results);
    return entry.returns_tuple ? finished : finished?.[0];
  } finally {
    [...arrays, ...results].forEach((array) => array.release?.());
  }
}

function* download({ runner }, results) {
  return (yield* runner.read(results)).map((data, i) => ({ data, shape: [...results[i].shape] }));
}

function* keep(session, results) {
  yield;
  return results.map((array) => newHandle(session, array.retain()));
}

function* paint(session, [array]) {
  session.gl[UNSHARED] = false;
  if (array.texture && !array.status?.error) yield* (session.wide ?? session.textures).paint(session, array);
}

// Unless faults are `deferred`, `draw` and a pipeline's `launch` wait for them.
// `draw` fills the canvas if it has no default shape, and always does in a function with no name.
function newFunction(current, entry, deferred) {
  const now = (args, how) => {
    const session = current();
    return session.now(call(session, entry, args, how));
  };
  const later = async (args, how) => {
    const session = current();
    return finishLater(session, call(session, entry, args, how));
  };
  const reading = { finish: download, toRead: true };
  return Object.assign((...args) => now(args, reading), {
    run: (...args) => later(args, reading),
    launch: (...args) => now(args, { finish: keep, waits: entry.pipeline && !deferred }),
    launchAsync: (...args) => later(args, { finish: keep, waits: true }),
    draw(...args) {
      if (!entry.colour)
        throw new TypeError(
          "draw needs a 2-D kernel that returns [r, g, b] or [r, g, b, a], as floats or uint8",
        );
      const { height, width } = current().gl.canvas;
      const options = entry.name && entry.default_shape ? undefined : { shape: [height, width] };
      now(args, { finish: paint, toPaint: true, waits: !deferred, options });
    },
  });
}

function route({ runner, storage, context }) {
  const lacking = [...storage.lacking].map((name) => `no ${name}`);
  const limit = context.countable ? [`textures up to ${context.countable}`] : [];
  return [runner.tier.route, ...lacking, ...limit].join(", ");
}

// `parts` come from files of their own, which a module holds only if it needs them.
// The one function of `gk.export` has no name, and is returned as it is.
export function instantiate(plan, parts, target, options) {
  if (plan.version !== PLAN_VERSION) throw new Error(`cannot run a plan of version ${plan.version}`);
  Object.assign(OPERATIONS, parts.arithmetic, parts.wide?.operations(parts.arithmetic));
  const onerror = options?.onerror;
  if (onerror && typeof onerror !== "function") throw new TypeError("onerror must be a function");
  const single = plan.entries[""];
  const deferred = Boolean(onerror || !single);
  const { gl, latest, current, dispose } = connect(unpack(plan), parts, target, onerror, deferred);
  const describe = (object, free) =>
    Object.defineProperty(Object.assign(object, { gl, canvas: gl.canvas, dispose: free }), "route", {
      get: () => route(latest()),
      enumerable: true,
    });
  const inUse = new Set(Object.keys(plan.entries));
  const functions = {};
  for (const name of inUse) {
    const open = () => {
      if (!inUse.has(name)) throw deviceError("dispose() has been called");
      return current();
    };
    const free = () => void (inUse.delete(name) && !inUse.size && dispose());
    functions[name] = describe(newFunction(open, { ...plan.entries[name], name }, deferred), free);
  }
  const all = Object.values(functions);
  return single ? all[0] : describe(functions, () => all.forEach((one) => one.dispose()));
}
