// What a module needs for dtypes beyond float32, int32, uint8 and bool, and for precision="full".

import { inChunks } from "./tasks.js";
import { wideOperations } from "./wide_formula.js";
import { WIDE_TYPES, elements, scalar, split } from "./wide_numbers.js";

// `Element` in _ir/types.py: a small number is stored as a float32, and any other as the int32s of its bytes.
const isSmall = (dtype) => /(8|16)$/.test(dtype) && dtype !== "complex128";
const storedAs = (dtype) => (isSmall(dtype) ? "float32" : "int32");

function inWords(dtype, shape) {
  const words = Math.ceil(dtype.match(/\d+/) / 32);
  return [...shape.slice(0, -1), (shape[shape.length - 1] ?? 1) * words];
}

const reinterpret = (Type, { buffer, byteOffset, byteLength }) =>
  new Type(buffer, byteOffset, byteLength / Type.BYTES_PER_ELEMENT);

function* converted(Type, source, convert = (part) => part) {
  const copy = new Type(source.length);
  yield* inChunks(copy.length, (start, stop) => copy.set(convert(source.slice(start, stop)), start));
  return copy;
}

const widenStorage = (Storage) =>
  class extends Storage {
    constructor(context, encodings, ...rest) {
      const added = Object.keys(WIDE_TYPES).map((dtype) => [dtype, encodings[storedAs(dtype)]]);
      super(context, { ...encodings, ...Object.fromEntries(added) }, ...rest);
    }

    // `numbers` are in the dtype's own typed array, or are doubles that are to be rounded to it.
    *upload(dtype, shape, numbers) {
      const Type = WIDE_TYPES[dtype];
      if (!Type) return yield* super.upload(dtype, shape, numbers);
      const round = (part) => elements(part, { dtype, rounds: true });
      const data = isSmall(dtype) ? yield* converted(Float32Array, numbers, round) : round(numbers);
      if (this.lacking.size && /^[cf]/.test(dtype)) this.admit(data.filter((x) => !isFinite(x)));
      return yield* this.uploadStored(dtype, shape, data);
    }

    // `bytes` is any view of what the texture is to hold. The result is undefined for a narrow dtype.
    uploadStored(dtype, shape, bytes) {
      if (WIDE_TYPES[dtype]) return this.uploadWords(dtype, shape, bytes);
    }

    *uploadWords(dtype, shape, bytes) {
      const array = yield* super.upload(
        storedAs(dtype),
        inWords(dtype, shape),
        reinterpret(Int32Array, bytes),
      );
      return Object.assign(array, { dtype, shape });
    }

    *download(array) {
      const { dtype, shape } = array;
      const Type = WIDE_TYPES[dtype];
      if (!Type) return yield* super.download(array);
      const [data, texels] = yield* super.download({
        ...array,
        dtype: storedAs(dtype),
        shape: inWords(dtype, shape),
      });
      return [isSmall(dtype) ? yield* converted(Type, data) : reinterpret(Type, data), texels];
    }
  };

const widenRunner = (Runner) =>
  class extends Runner {
    // `plan.scalars` has the name and type of each kernel's.
    inputs(index, scalars) {
      return this.plan.scalars[index].flatMap(([name, type], i) => split(scalars[i], type, name));
    }
  };

// Colours of float16 or float64 become float32 on the host.
function* paint(session, array) {
  const { textures, runner, storage } = session;
  if (!WIDE_TYPES[array.dtype]) return yield* textures.paint(session, array);
  const rounded = yield* storage.upload(
    "float32",
    array.shape,
    new Float32Array((yield* runner.read([array]))[0]),
  );
  try {
    yield* textures.paint(session, rounded);
  } finally {
    rounded.release();
  }
}

export const wide = {
  extend: (Runner, Storage) => [widenRunner(Runner), widenStorage(Storage)],
  elements,
  operations: wideOperations,
  paint,
  scalar,
};
