// A module's hold on a context: the tier that suits it, and all arrays and programs on it.

import { Storage } from "./arrays.js";
import { Context, LOST } from "./context.js";
import { deviceError, driverError } from "./errors.js";
import { exactCoordinates, probe, wideIntegers } from "./probe.js";
import { Runner } from "./runner.js";
import { withCleanState } from "./state.js";
import { finish } from "./tasks.js";

// Set on a context that we made, until another module uses it or it shows a picture.
export const UNSHARED = Symbol.for("glkernel.unshared");
// Set on a context whose state nobody expects to be kept.
const OWNED = Symbol.for("glkernel.owned");
const ATTRIBUTES = { antialias: false, depth: false, premultipliedAlpha: false, preserveDrawingBuffer: true };

function openContext(target, es300) {
  const { document, OffscreenCanvas } = globalThis;
  const canvas =
    target ?? document?.createElement("canvas") ?? (OffscreenCanvas && new OffscreenCanvas(1, 1));
  if (canvas === undefined) {
    throw deviceError(
      "there is no WebGL outside a browser. Call create on the client, not while rendering on a server",
    );
  }
  // A canvas that already has a WebGL 2 context gives no other.
  const open = (kind) => canvas.getContext(kind, ATTRIBUTES);
  const gl = canvas.getContext ? (!es300 && open("webgl")) || open("webgl2") : target;
  if ((gl || !canvas.getContext) && !gl.texImage2D)
    throw new TypeError("create takes a WebGL context, a canvas or nothing");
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
function chooseRunner(session) {
  const { context, plan, wide } = session;
  const [TierRunner, TierStorage] = wide?.extend(Runner, Storage) ?? [Runner, Storage];
  const { tiers } = plan;
  const found = (session.limits = probe(context));
  found.integers = tiers.some(({ needs }) => needs.integers) && wideIntegers(context);
  const lacking = ({ needs }) => Object.keys(needs).filter((name) => found[name] < needs[name]);
  const maxSize = usableSize(context, Math.min(found.max_texture_size, 16384));
  let error;
  for (const tier of tiers.filter((candidate) => !lacking(candidate).length)) {
    const runner = new TierRunner(
      session,
      new TierStorage(context, tier.encodings, plan.layout, maxSize),
      tier,
    );
    error = finish(runner.test());
    runner.storage.drain();
    if (!error) return runner;
    runner.shaders.forEach((shader) => context.destroy(shader.program));
  }
  throw error ?? deviceError(`the kernel needs more than this device has of: ${lacking(tiers.slice(-1)[0])}`);
}

// It lasts until the context is lost. All work happens inside `enter`.
function openSession(common) {
  const { gl, plan, shared } = common;
  const context = new Context(gl, plan.profile);
  const session = {
    ...common,
    context,
    turn: Promise.resolve(),
    calls: new Set(),
    // While the context is `patient`, waiting is done by yielding.
    enter(action, patient) {
      if (gl.isContextLost()) session.lose();
      context.throwIfBroken();
      context.patient = patient;
      return withCleanState(context, plan.units, shared, () => {
        const result = action();
        // The context's owner could read an error of ours before we do.
        if (shared) context.check();
        return result;
      });
    },
    now: (work) => session.enter(() => finish(work)),
    lose() {
      session.ended ??= context.broken = LOST;
      // Deleting them on the restored context would be an error.
      context.owned.clear();
    },
  };
  try {
    session.runner = session.enter(() => (context.start(), chooseRunner(session)));
  } catch (error) {
    context.dispose();
    throw error;
  }
  session.storage = session.runner.storage;
  return session;
}

// `current()` gives the session, which is a new one after the context has been restored.
// With `takesCanvas`, a context that we make on the caller's canvas is as much ours as one on our own.
export function connect(plan, parts, target, onerror, takesCanvas) {
  const gl = openContext(target, plan.profile.es300);
  const { canvas } = gl;
  const attributes = gl.getContextAttributes();
  // Nothing says whether a canvas had a context already, but for its attributes and its having been used.
  const made =
    target !== gl &&
    Object.keys(ATTRIBUTES).every((name) => attributes?.[name] === ATTRIBUTES[name]) &&
    !gl.getParameter(gl.CURRENT_PROGRAM);
  if (!target || (takesCanvas && made)) gl[OWNED] = true;
  gl[UNSHARED] = !target;
  const shared = Boolean(target) && !(takesCanvas && gl[OWNED]);
  const report = (error) => (onerror ?? console.error)(error);
  const open = () => openSession({ ...parts, plan, gl, attributes, shared, report });
  let session;
  const onLost = (event) => {
    // Only then may the browser restore it. That is for the owner of a context to decide.
    if (target !== gl || gl[OWNED]) event.preventDefault();
    session.lose();
    if (onerror || session.runner.pending.jobs.length) report(deviceError(LOST, { lost: true }));
  };
  const release = () => {
    canvas.removeEventListener("webglcontextlost", onLost);
    // A page may have only so many contexts, and the browser would end one that is still wanted.
    if (gl[UNSHARED] && plan.profile.extensions) gl.getExtension("WEBGL_lose_context")?.loseContext();
  };
  try {
    session = open();
  } catch (error) {
    release();
    throw error;
  }
  canvas.addEventListener("webglcontextlost", onLost);
  return {
    gl,
    latest: () => session,
    current: () => (session.ended === LOST && !gl.isContextLost() ? (session = open()) : session),
    dispose() {
      const { context, runner } = session;
      try {
        if (runner.pending.jobs.length && !session.ended) session.now(runner.pending.settle());
      } catch (error) {
        report(error);
      } finally {
        context.dispose();
        session.ended = context.broken = "dispose() has been called";
        release();
      }
    },
  };
}
