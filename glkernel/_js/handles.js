// What `launch` returns: an array that stays on the device.

import { HANDLE } from "./arguments.js";
import { statusesOf } from "./pending.js";
import { UNSHARED } from "./session.js";
import { finish, finishLater } from "./tasks.js";

const dropped = globalThis.FinalizationRegistry && new FinalizationRegistry((array) => array.release());

export function newHandle(session, array) {
  const { dtype, shape } = array;
  const { context, runner, storage, textures } = session;
  let image;
  const held = () => {
    if (!array) throw new TypeError("this handle has been disposed");
    return array;
  };
  // The handle may be disposed while this waits.
  function* read() {
    const kept = held().retain();
    try {
      yield;
      return { data: (yield* runner.read([kept]))[0], shape: [...shape] };
    } finally {
      kept.release();
    }
  }
  const handle = {
    dtype,
    shape: [...shape],
    read: () => session.now(read()),
    readAsync: () => finishLater(session, read()),
    texture: () =>
      session.enter(() => {
        if (held().status?.error) finish(runner.pending.throwIfFailed([array.status]));
        if (!textures?.suits(array)) {
          const wanted = "float32 or uint8 of shape [height, width] or [height, width, 1 to 4]";
          throw new TypeError(`a texture takes ${wanted}, not ${dtype} of shape [${shape}]`);
        }
        image ??= textures.toImage(session, array);
        // The texture may be in use long after the handle has been dropped.
        dropped?.unregister(handle);
        session.gl[UNSHARED] = false;
        return image.handle;
      }),
    dispose() {
      dropped?.unregister(handle);
      array?.release();
      if (image) storage.recycle(image);
      array = image = null;
    },
    // Another module cannot check our draws later, so they are checked as it takes the array.
    [HANDLE](taker) {
      if (taker === session) return held();
      if (held().status || context.broken) session.now(runner.pending.throwIfFailed(statusesOf([array])));
      context.borrowed.add(array.texture);
      return array;
    },
  };
  array.gl = session.gl;
  dropped?.register(handle, array, handle);
  return handle;
}
