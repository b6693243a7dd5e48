// Arrays on the device: their textures, and the copies in and out.

import { texelArray } from "./context.js";
import { deviceError, driverError, failure } from "./errors.js";
import { evaluate } from "./formula.js";
import { CHUNK, inChunks } from "./tasks.js";

export const ARRAY_TYPES = { float32: Float32Array, int32: Int32Array, uint8: Uint8Array, bool: Uint8Array };
const POOL_TEXTURES = 32;
const POOL_TEXELS = 2 ** 24;

export const product = (shape) => shape.reduce((a, b) => a * b, 1);

export class Storage {
  // `encodings` gives each dtype's `float` and `lanes`. `layout` is the formula that places arrays.
  constructor(context, encodings, layout, maxSize) {
    Object.assign(this, { context, encodings, layout, maxSize, pool: [], lacking: new Set() });
  }

  // `lacking` holds "NaN" or "inf" if the device computes wrongly with it. Then none may go in.
  admit(floats) {
    for (const name of this.lacking) {
      if (floats.some(name === "NaN" ? Number.isNaN : (x) => Math.abs(Math.fround(x)) === Infinity))
        throw driverError(this.context, `cannot compute with ${name}, which this call's input holds`);
    }
  }

  texture(width, height, float) {
    const { context, pool } = this;
    const index = pool.findIndex(
      (old) => old.width === width && old.height === height && old.float === float,
    );
    if (index >= 0) {
      const [old] = pool.splice(index, 1);
      // Whoever had it from `handle.texture()` may have changed its filters.
      if (old.lent) context.setSampling(old);
      return Object.assign(old, { lent: false });
    }
    const texture = context.allocate(width, height, float);
    if (texture) return texture;
    if (!pool.length) throw deviceError(`no memory for a texture of ${width} x ${height}`);
    this.drain();
    return this.texture(width, height, float);
  }

  drain() {
    this.pool.splice(0).forEach((old) => this.context.deleteTexture(old));
  }

  recycle(texture) {
    const { context, pool } = this;
    context.borrowed.delete(texture);
    pool.push(texture);
    if (context.broken) this.drain();
    const texels = () => pool.reduce((sum, old) => sum + old.width * old.height, 0);
    while (pool.length > POOL_TEXTURES || texels() > POOL_TEXELS) context.deleteTexture(pool.shift());
  }

  // An array is reference-counted from one, and gives up its texture at zero.
  allocate(dtype, shape, { float, lanes } = this.encodings[dtype], place = this.place(shape, lanes)) {
    const [rowTexels, width, height] = place;
    const texels = product(shape.slice(0, -1)) * rowTexels;
    if (Math.max(width, height) > this.maxSize) {
      const needs = `an array of shape [${shape}] needs ${texels} texels`;
      throw failure("LimitError", `${needs}, but the largest texture here has ${this.maxSize ** 2}`);
    }
    const texture = this.texture(width, height, float);
    let references = 1;
    const release = () => --references || this.recycle(texture);
    function retain() {
      references++;
      return this;
    }
    return { dtype, shape, lanes, rowTexels, texels, texture, retain, release };
  }

  place(shape, lanes) {
    const inputs = [product(shape.slice(0, -1)), shape[shape.length - 1] ?? 1, lanes, this.maxSize];
    const { formula, slots } = this.layout;
    return slots.map(evaluate(formula, inputs.map(BigInt))).map(Number);
  }

  // Calls the context's `send` or `receive` for the whole rows of texels, then for the rest.
  *transfer(direction, { texture, texels }, elements) {
    const data = new (texelArray(texture, 0).constructor)(elements.buffer, elements.byteOffset, 4 * texels);
    const [rows, rest] = [Math.floor(texels / texture.width), texels % texture.width];
    if (rows) yield* this.context[direction](texture, [0, 0, texture.width, rows], data);
    if (rest) yield* this.context[direction](texture, [0, rows, rest, 1], data.subarray(4 * (texels - rest)));
    return data;
  }

  *upload(dtype, shape, elements) {
    if (dtype === "float32")
      this.admit(new Float32Array(elements.buffer, elements.byteOffset, elements.length));
    const array = this.allocate(dtype, shape);
    const padded = array.rowTexels * array.lanes;
    let sent;
    try {
      sent = yield* this.transfer(
        "send",
        array,
        yield* restride(elements, shape[shape.length - 1] ?? 1, padded),
      );
    } finally {
      if (!sent) array.release();
    }
    return array;
  }

  // The elements, and the same bytes as they lay in the texture.
  *download(array) {
    const { dtype, shape, lanes } = array;
    const padded = new ARRAY_TYPES[dtype](array.texels * lanes);
    const texels = yield* this.transfer("receive", array, padded);
    return [yield* restride(padded, array.rowTexels * lanes, shape[shape.length - 1] ?? 1), texels];
  }
}

// An int32 array as the float32 arrays of its digits: see `Surface` in _ir/target/program.py.
export const inParts = (parts) => ({
  parts,
  shape: parts[0].shape,
  release: () => parts.forEach((part) => part.release()),
});

// The ints take over the memory of the first part.
export function* joinParts([high, low]) {
  const ints = new Int32Array(high.buffer, high.byteOffset, high.length);
  yield* inChunks(ints.length, (start, stop) => {
    for (let i = start; i < stop; i++) ints[i] = low ? high[i] * 65536 + low[i] : high[i];
  });
  return ints;
}

// Rows of length `from` as rows of length `to`, cut or padded.
function* restride(source, from, to) {
  if (from === to) return source;
  const rows = source.length / from;
  const kept = Math.min(from, to);
  const copy = new source.constructor(rows * to);
  const copyRows = (left, right) => (top, bottom) => {
    for (let row = top; row < bottom; row++) {
      if (kept > 64) copy.set(source.subarray(row * from + left, row * from + right), row * to + left);
      else for (let i = 0; i < kept; i++) copy[row * to + i] = source[row * from + i];
    }
  };
  for (let left = 0; left < kept; left += CHUNK) {
    yield* inChunks(rows, copyRows(left, Math.min(left + CHUNK, kept)), Math.ceil(CHUNK / kept));
    yield;
  }
  return copy;
}
