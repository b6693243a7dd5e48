// The function that an exported module hands to its user.

import { HANDLE, bind, checkShape } from "./arguments.js";
import { Storage } from "./arrays.js";
import { Context, LOST } from "./context.js";
import { deviceError, driverError } from "./errors.js";
import { evaluate } from "./formula.js";
import { exactCoordinates, probe, wideIntegers } from "./probe.js";
import { Runner } from "./runner.js";
import { withCleanState } from "./state.js";

const PLAN_VERSION = 2;
// Set on a context that we made, until another module uses it or its canvas shows a picture.
const UNSHARED = Symbol.for("glkernel.unshared");

function openContext(given, es300) {
  const canvas = given ?? globalThis.document?.createElement("canvas") ?? new OffscreenCanvas(1, 1);
  const options = { antialias: false, depth: false, premultipliedAlpha: false, preserveDrawingBuffer: true };
  const gl = canvas.getContext ? canvas.getContext(es300 ? "webgl2" : "webgl", options) : given;
  if (gl && !gl.texImage2D) throw new TypeError("create takes a WebGL context, a canvas or nothing");
  if (!gl || (es300 && !gl.texStorage2D)) throw deviceError(`this module needs WebGL ${es300 ? 2 : 1}`);
  return gl;
}

// Where gl_FragCoord runs out of bits, arrays are laid out in textures that it can count.
function usableSize(context, size) {
  const exact = exactCoordinates(context, size);
  if (exact === size) return size;
  if (exact < 256) throw driverError(context, `gives a wrong gl_FragCoord for pixel ${exact}`);
  return (context.countable = 2 ** (31 - Math.clz32(exact)));
}

// A runner for the first tier whose needs the device meets, and whose self-tests it passes.
// The first tier is the fastest, and the last needs the least.
function chooseRunner(context, plan, wide) {
  const [TierRunner, TierStorage] = wide?.extend(Runner, Storage) ?? [Runner, Storage];
  const { tiers } = plan;
  const found = probe(context);
  found.integers = tiers.some(({ needs }) => needs.integers) && wideIntegers(context);
  const lacking = ({ needs }) => Object.keys(needs).filter((name) => found[name] < needs[name]);
  const maxSize = usableSize(context, Math.min(found.max_texture_size, 16384));
  let error;
  for (const tier of tiers.filter((candidate) => !lacking(candidate).length)) {
    const runner = new TierRunner(
      context,
      new TierStorage(context, tier.encodings, plan.layout, maxSize),
      plan,
      tier,
    );
    error = runner.test();
    runner.storage.drain();
    if (!error) return runner;
    runner.shaders.forEach((shader) => context.destroy(shader.program));
  }
  throw error ?? deviceError(`the kernel needs more than this device has of: ${lacking(tiers.slice(-1)[0])}`);
}

// A context with its arrays and programs. All work on it happens inside `run`.
function openSession(plan, given, wide) {
  const gl = openContext(given, plan.profile.es300);
  const context = new Context(gl, plan.profile);
  gl[UNSHARED] = !given;
  const onLost = () => (context.broken ??= LOST);
  const run = (action) => {
    if (gl.isContextLost()) onLost();
    if (context.broken) throw deviceError(context.broken);
    return withCleanState(context, plan.units, Boolean(given), () => {
      const result = action();
      // The context's owner could read an error of ours before we do.
      if (given) context.check();
      return result;
    });
  };
  const dispose = () => {
    context.dispose();
    // A page may have only so many contexts, and the browser would end one that is still wanted.
    if (gl[UNSHARED]) context.extension("WEBGL_lose_context")?.loseContext();
    context.broken = "dispose() has been called";
    gl.canvas.removeEventListener("webglcontextlost", onLost);
  };
  gl.canvas.addEventListener("webglcontextlost", onLost);
  try {
    const runner = run(() => (context.start(), chooseRunner(context, plan, wide)));
    return { gl, context, storage: runner.storage, runner, run, dispose };
  } catch (error) {
    dispose();
    throw error;
  }
}

const dropped = globalThis.FinalizationRegistry && new FinalizationRegistry((array) => array.release());

function newHandle(session, array) {
  const { dtype, shape } = array;
  const { run, runner } = session;
  const held = () => {
    if (!array) throw new TypeError("this handle has been disposed");
    return array;
  };
  const handle = {
    dtype,
    shape: [...shape],
    read: () => ({ data: run(() => runner.read([held()])[0]), shape: [...shape] }),
    readAsync: async () => handle.read(),
    dispose() {
      dropped?.unregister(handle);
      array?.release();
      array = null;
    },
    // Another module cannot check our draws later, so they are checked as it takes the array.
    [HANDLE](taker) {
      if (taker !== session) run(() => runner.throwIfFailed([held()]));
      return held();
    },
  };
  array.gl = session.gl;
  dropped?.register(handle, array, handle);
  return handle;
}

function defaultShape({ formula, slots }, arrays, scalars) {
  try {
    const values = evaluate(formula, [...arrays.flatMap((array) => array.shape.map(BigInt)), ...scalars]);
    return slots.map((slot) => Number(values[slot]));
  } catch {
    throw new TypeError("these arguments have no default shape, so the last must be { shape }");
  }
}

// `pixels`, `replay` and `wide` come from their own files, which a module holds only if it needs them.
export function instantiate(plan, { pixels, replay, wide }, given) {
  if (plan.version !== PLAN_VERSION) throw new Error(`cannot run a plan of version ${plan.version}`);
  const session = Object.assign(openSession(plan, given, wide), { pixels, wide });
  const functions = Object.entries(plan.entries).map(([name, entry]) => [
    name,
    newFunction(session, { ...entry }, entry.pipeline && replay),
  ]);
  const [[name, first]] = functions;
  const { dispose, gl, canvas, route } = first;
  return name ? { ...Object.fromEntries(functions), dispose, gl, canvas, route } : first;
}

function newFunction(session, entry, replay) {
  const { gl, runner, pixels, wide } = session;

  // Runs the kernel or pipeline, and gives its results to `finish`.
  const call = (args, finish, options) =>
    session.run(() => {
      if (args.length > entry.parameters.length && args[args.length - 1] === undefined) args.pop();
      const last = args[args.length - 1];
      if (!replay && last?.shape !== undefined && !last.data && !last[HANDLE]) options = args.pop();
      if (!replay && !options && !entry.default_shape)
        throw new TypeError("the last argument must be { shape }");
      const [arrays, scalars, results] = [[], [], []];
      try {
        bind(session, entry.parameters, args, arrays, scalars);
        if (replay) results.push(...replay(runner, entry, arrays, scalars));
        else {
          const wanted = options ? options.shape : defaultShape(entry.default_shape, arrays, scalars);
          const shape = checkShape(wanted, entry.rank, "shape");
          entry.uploaded ??= (entry.tables ?? []).map((table) => runner.storage.uploadConstant(table));
          arrays.push(...entry.uploaded.map((table) => table.retain()));
          results.push(...runner.launch(entry.kernels[0], arrays, scalars, shape, finish === download));
        }
        const finished = finish(results);
        return entry.returns_tuple ? finished : finished?.[0];
      } finally {
        [...arrays, ...results].forEach((array) => array.release());
      }
    });
  const download = (results) =>
    runner.read(results).map((data, i) => ({ data, shape: [...results[i].shape] }));
  const keep = (results) => results.map((array) => newHandle(session, array.retain()));
  const paint = (results) => {
    runner.throwIfFailed(results);
    gl[UNSHARED] = false;
    (wide?.paint ?? pixels.paint)(session, results[0]);
    session.context.verify();
  };
  return Object.assign((...args) => call(args, download), {
    run: async (...args) => call(args, download),
    launch: (...args) => call(args, keep),
    draw(...args) {
      if (!entry.colour)
        throw new TypeError(
          "draw needs a 2-D kernel that returns [r, g, b] or [r, g, b, a], as floats or uint8",
        );
      call(args, paint, { shape: [gl.canvas.height, gl.canvas.width] });
    },
    dispose: session.dispose,
    gl,
    canvas: gl.canvas,
    route: [
      runner.tier.route,
      ...[...session.storage.lacking].map((name) => `no ${name}`),
      ...(session.context.countable ? [`textures up to ${session.context.countable}`] : []),
    ].join(", "),
  });
}
