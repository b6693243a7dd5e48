// Written by glkernel. Change the Python and export again, not this file.

type Halves = typeof globalThis extends { Float16Array: { prototype: infer T } } ? T : never;

/** A bool is 0 or 1. A complex array has each real part and then its imaginary part. */
export interface TypedArrays {
  float32: Float32Array;
  int32: Int32Array;
  uint8: Uint8Array;
  bool: Uint8Array;
  /** A Float32Array where the browser has no Float16Array. */
  float16: Halves | Float32Array;
  float64: Float64Array;
  complex64: Float32Array;
  complex128: Float64Array;
  int8: Int8Array;
  int16: Int16Array;
  int64: BigInt64Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
}
export type DType = keyof TypedArrays;

/** In numpy order: the last axis varies fastest. */
export type Shape = readonly number[];

export interface Result<T extends DType> {
  data: TypedArrays[T];
  shape: number[];
}

/** An array on the device. Any module takes it as an argument, without a copy if they share a context. */
export interface Handle<T extends DType> {
  readonly dtype: T;
  readonly shape: readonly number[];
  /** Throws if a thread failed in any launch that led to this array. */
  read(): Result<T>;
  /** The same, but never blocks the page. */
  readAsync(): Promise<Result<T>>;
  /**
   * A copy in plain image layout, row 0 first, for float32 or uint8 of shape [height, width] or
   * [height, width, 1 to 4]. It lasts until `dispose`, which must then be called.
   */
  texture(): WebGLTexture;
  /** Frees it now, without waiting for the garbage collector. */
  dispose(): void;
}

/** The elements of an array. An int beyond 2 ** 53 must be a bigint. */
export type Data<T extends DType> = ArrayLike<
  T extends "bool" ? number | boolean : T extends "int64" | "uint64" ? number | bigint : number
>;

export type Input<T extends DType> = { data: Data<T>; shape: readonly number[] } | Handle<T>;

export type Complex = number | readonly [real: number, imaginary: number];

/** Arrives as uint8 of shape (height, width, 4), top row first, or with the example's 3 channels or 1. */
export type Pixels = TexImageSource | Texture;

/** A 2D texture of the module's context, with row 0 first. The shape is [height, width], then any channels. */
export interface Texture {
  texture: WebGLTexture;
  shape: Shape;
}

/** What a call throws when a thread fails. */
export interface KernelError extends Error {
  name: "KernelError" | "LoopLimitError";
  kind: "index" | "zero_division" | "overflow" | "assertion" | "value" | "loop" | "other";
  file: string;
  line: number;
  thread: number[];
}

/** No WebGL, no memory, a lost context, or use after `dispose`. */
export interface DeviceError extends Error {
  name: "DeviceError";
  /** The context was lost. Once it is restored, kernels work again but older handles do not. */
  lost?: true;
}

export interface KernelBase {
  readonly gl: WebGLRenderingContext | WebGL2RenderingContext;
  readonly canvas: HTMLCanvasElement | OffscreenCanvas;
  /** What was chosen for this device, in words, such as "RGBA8, float integers". */
  readonly route: string;
  /** Frees every shader and array. */
  dispose(): void;
}

export type Target = WebGLRenderingContext | WebGL2RenderingContext | HTMLCanvasElement | OffscreenCanvas;

export interface Options {
  /** Gets each fault that no call or read has thrown, and the loss of the context. */
  onerror?: (error: KernelError | DeviceError) => void;
}
