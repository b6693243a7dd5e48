// Work that may have to wait is written once, as a generator, and is run either at once or over many tasks.
//
// A bare `yield` is a place where it can pause. A yielded function says when the device is ready. Going on
// sooner is always correct, and merely blocks.

// How long one task may keep the page's thread, in milliseconds.
const SLICE = 3;
// The elements that the host works through between two chances to pause.
export const CHUNK = 2 ** 16;

export function finish(work) {
  for (;;) {
    const { done, value } = work.next();
    if (done) return value;
  }
}

export function* inChunks(length, action, size = CHUNK) {
  for (let start = 0; start < length; start += size) {
    if (start) yield;
    action(start, Math.min(start + size, length));
  }
}

// Unlike a timer, a message is neither delayed nor throttled in a hidden tab.
const nextTask = () =>
  new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(0);
  });

// Timers spare the processor, but a hidden tab gets at most one a second.
const pause = () =>
  globalThis.document?.hidden ? nextTask() : new Promise((resolve) => setTimeout(resolve, 1));

// Runs `work` up to its first `yield` now, and the rest in later tasks. `session` is as in session.js.
// A session's slices take turns, so that none finds the device busy with another's draws.
export async function finishLater(session, work) {
  let step, done;
  const call = new Promise((resolve) => (done = resolve));
  const advance = (until) =>
    session.enter(() => {
      do step = work.next();
      while (!step.done && !step.value && performance.now() < until);
    }, true);
  const slice = async () => {
    await nextTask();
    advance(performance.now() + SLICE);
    while (!step.done && step.value?.() === false) await pause();
  };
  session.calls.add(call);
  try {
    advance(0);
    while (!step.done) await (session.turn = session.turn.then(slice, slice));
    return step.value;
  } finally {
    session.calls.delete(call);
    done();
    work.return();
  }
}
