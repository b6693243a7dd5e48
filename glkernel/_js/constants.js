// The arrays that a plan holds: a kernel's tables, and a pipeline's constants.

import { finish } from "./tasks.js";

function upload(storage, { dtype, shape, base64 }) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const elements = dtype.endsWith("32") ? new Int32Array(bytes.buffer) : bytes;
  return finish(storage.uploadStored?.(dtype, shape, bytes) ?? storage.upload(dtype, shape, elements));
}

// The arrays of `list`, each with one more reference. A runner uploads them once.
export function constants(runner, list) {
  const uploaded = (runner.uploaded ??= new Map());
  if (!uploaded.has(list))
    uploaded.set(
      list,
      list.map((constant) => upload(runner.storage, constant)),
    );
  return uploaded.get(list).map((array) => array.retain());
}
