// Images in, canvas out. Both only rewrap a run of texels at another width.

import { wholeRect } from "./context.js";
import { failure } from "./errors.js";

// Pixel (x, y) shows the source's texels from number y * stride + x * step on. That number can be
// too large for a float, so the host divides the stride by the source's width, once as it is and
// once times 128.
const REWRAP = `uniform sampler2D a; uniform vec4 gk_floats[3];
vec4 fetch(float offset) {
  vec4 stride = gk_floats[0], size = gk_floats[1];
  vec2 pixel = gl_FragCoord.xy;
  float y = abs(size.w - floor(pixel.y)), high = floor(y / 128.0);
  vec2 at = (y - 128.0 * high) * stride.xy + high * stride.zw;
  at.x += floor(pixel.x) * size.z + offset;
  float rows = floor((at.x + 0.5) / size.x);
  return texture2D(a, (at + vec2(-rows * size.x, rows) + 0.5) / size.xy);
}
float channel(float offset) {
  vec4 bytes = floor(fetch(offset) * 255.0 + 0.5);
  float exponent = min(bytes.w * 2.0 + floor(bytes.z / 128.0) - 127.0, 1.0);
  float fraction = (mod(bytes.z, 128.0) * 256.0 + bytes.y) / 32768.0;
  return bytes.w > 127.0 ? 0.0 : exp2(exponent) * (1.0 + fraction);
}
void main() {
  vec4 style = gk_floats[2], colour;
  if (gk_floats[1].z > 1.0) colour = vec4(channel(0.0), channel(1.0), channel(2.0), channel(3.0));
  else colour = fetch(0.0);
  colour = clamp(vec4(colour.rgb, style.x < 4.0 ? 1.0 : colour.a), 0.0, 1.0);
  gl_FragColor = vec4(colour.rgb * (style.y > 0.0 ? colour.a : 1.0), colour.a);
}`;

function rewrap(context, source, target, { step = 1, flip = false, channels = 4, premultiply = false }) {
  const divide = (texels) => [texels % source.width, Math.floor(texels / source.width)];
  const stride = target.width * step;
  const size = [source.width, source.height, step, flip ? target.height - 1 : 0];
  const floats = [...divide(stride), ...divide(128 * stride), ...size, channels, +premultiply, 0, 0];
  context.draw({ shader: context.helper(REWRAP), samplers: [["a", source]], targets: [target], floats });
}

const IMAGE_KINDS =
  /^\[object (HTML(?:Image|Canvas|Video)Element|Image(?:Bitmap|Data)|OffscreenCanvas|VideoFrame)]$/;

// A bitmap never changes, so each is examined once.
const soundBitmaps = new WeakSet();

// The offset of the colour byte that multiplying by alpha would change most, or -1 if it would change none.
function mostTranslucent(bytes) {
  let [found, most] = [-1, 255 / 2];
  for (let alpha = 3; alpha < bytes.length; alpha += 4) {
    for (let i = alpha - 3; i < alpha && bytes[alpha] < 255; i++) {
      const change = bytes[i] * (255 - bytes[alpha]);
      if (change > most && bytes[alpha]) [found, most] = [i, change];
    }
  }
  return found;
}

// WebGL gives a bitmap's bytes as they are, and nothing says whether they have been multiplied by alpha.
// A 2D canvas does know, so one pixel is drawn on it and compared.
function hasStraightAlpha(bitmap, bytes) {
  const offset = mostTranslucent(bytes);
  if (offset < 0) return true;
  const pixel = offset >> 2;
  const canvas = globalThis.document?.createElement("canvas") ?? new OffscreenCanvas(1, 1);
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  pen.drawImage(bitmap, -(pixel % bitmap.width), -Math.floor(pixel / bitmap.width));
  const drawn = pen.getImageData(0, 0, 1, 1).data;
  const alpha = bytes[4 * pixel + 3] / 255;
  return [0, 1, 2].every((channel) => {
    const byte = bytes[4 * pixel + channel];
    const allowed = channel === offset % 4 ? Math.min(3, (byte * (1 - alpha)) / 2) : 3;
    return Math.abs(Math.round(drawn[channel] * alpha) - byte * alpha) <= allowed;
  });
}

// Throws if the browser has already lost the source's colours. `bytes()` reads what it uploaded.
function checkAlpha(kind, source, bytes, name) {
  if (kind === "ImageBitmap" && !soundBitmaps.has(source)) {
    if (!hasStraightAlpha(source, bytes())) {
      throw new TypeError(
        `${name} is an ImageBitmap whose translucent colours are lost to premultiplied alpha. ` +
          'Pass what it was made from, or make it with { premultiplyAlpha: "none" }',
      );
    }
    soundBitmaps.add(source);
  }
  // Browsers multiply a frame by its alpha, or divide it, as they please.
  if (kind === "VideoFrame" && source.format?.includes("A") && mostTranslucent(bytes()) >= 0) {
    throw new TypeError(
      `${name} is a translucent VideoFrame, whose colours WebGL changes. ` +
        "Pass what it was made from, or the bytes from its copyTo as { data, shape }",
    );
  }
}

function checkGrey(bytes, name) {
  for (let i = 0; i < bytes.length; i += 4) {
    if (bytes[i] !== bytes[i + 1] || bytes[i] !== bytes[i + 2]) {
      throw new TypeError(
        `${name} was exported with one channel, but this image is not grey. ` +
          "Convert it, or export with an example of three or four channels",
      );
    }
  }
}

export const pixels = {
  // The array for an image, canvas or video frame. Anything else gives undefined.
  // _export/images.py chooses `channels` and `grey`. Up to four channels lie alike, a pixel to a texel.
  upload({ gl, context, storage }, source, { dtype, rank, channels = 4, grey }, name) {
    const kind = IMAGE_KINDS.exec(Object.prototype.toString.call(source))?.[1];
    if (!kind) return;
    if (dtype !== "uint8" || rank !== 3) {
      throw new TypeError(`${name} takes an image only if its example was uint8 of shape (height, width, 4)`);
    }
    const width = source.naturalWidth ?? source.videoWidth ?? source.displayWidth ?? source.width;
    const height = source.naturalHeight ?? source.videoHeight ?? source.displayHeight ?? source.height;
    if (!width || !height || source.complete === false || source.readyState < 2) {
      throw new TypeError(`${name} has no pixels: wait until it has loaded`);
    }
    if (Math.max(width, height) > storage.maxSize) {
      throw failure("LimitError", `${name} is ${width} x ${height}, over this device's ${storage.maxSize}`);
    }
    const texture = context.texture(width, height, false);
    try {
      // As bytes, an ImageData escapes conversion from its colour space.
      if (source.data?.BYTES_PER_ELEMENT === 1) context.write(texture, wholeRect(texture), source.data);
      else gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, source);
      context.verify();
      let read;
      const bytes = () => (read ??= context.read(texture, wholeRect(texture)));
      checkAlpha(kind, source, bytes, name);
      if (grey) checkGrey(bytes(), name);
      const array = storage.allocate(dtype, [height, width, channels]);
      rewrap(context, texture, array.texture, {});
      return array;
    } finally {
      context.deleteTexture(texture);
    }
  },

  // Row 0 goes at the top, as in an image.
  paint({ gl, context }, { shape, dtype, rowTexels, texture }) {
    const [height, width, channels] = shape;
    if (channels !== 3 && channels !== 4) throw new TypeError(`cannot draw ${dtype} of shape [${shape}]`);
    if (!width || !height) return;
    if (Math.max(width, height) > context.countable) {
      throw failure("LimitError", `this device cannot draw more than ${context.countable} pixels each way`);
    }
    if (gl.canvas.width !== width || gl.canvas.height !== height) Object.assign(gl.canvas, { width, height });
    if (gl.drawingBufferWidth !== width || gl.drawingBufferHeight !== height) {
      throw failure("LimitError", `this device has no canvas of ${width} x ${height}`);
    }
    const { alpha, premultipliedAlpha } = gl.getContextAttributes();
    const style = { step: rowTexels, flip: true, channels, premultiply: alpha && premultipliedAlpha };
    rewrap(context, texture, { width, height }, style);
  },
};
