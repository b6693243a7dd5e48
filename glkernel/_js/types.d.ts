// Written by glkernel. Change the Python and export again, not this file.

/** A bool is 0 or 1. */
export interface TypedArrays {
  float32: Float32Array;
  int32: Int32Array;
  uint8: Uint8Array;
  bool: Uint8Array;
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
  /** Frees it now, without waiting for the garbage collector. */
  dispose(): void;
}

export type Input<T extends DType> =
  { data: ArrayLike<T extends "bool" ? number | boolean : number>; shape: readonly number[] } | Handle<T>;

/** Arrives as uint8 of shape (height, width, 4), top row first, or with the example's 3 channels or 1. */
export type Pixels = TexImageSource;

/** What a call throws when a thread fails. */
export interface KernelError extends Error {
  name: "KernelError" | "LoopLimitError";
  kind: "index" | "zero_division" | "overflow" | "assertion" | "value" | "loop" | "other";
  file: string;
  line: number;
  thread: number[];
}

export interface KernelBase {
  readonly gl: WebGLRenderingContext | WebGL2RenderingContext;
  readonly canvas: HTMLCanvasElement | OffscreenCanvas;
  /** What was chosen for this device, in words, such as "RGBA8, float integers". */
  readonly route: string;
  /** Frees every shader and array. */
  dispose(): void;
}

/** Opens the kernel on a context to share, on a canvas, or on a new canvas. */
export default function create(
  target?: WebGLRenderingContext | WebGL2RenderingContext | HTMLCanvasElement | OffscreenCanvas,
): Kernel;
