// Images, canvases and video frames as arguments.

import { wholeRect } from "./context.js";
import { failure } from "./errors.js";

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
  upload(session, source, { dtype, rank, channels = 4, grey }, name) {
    const { gl, context, storage, textures } = session;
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
      let read;
      const bytes = () => {
        read ??= context.read(texture, wholeRect(texture));
        context.verify();
        return read;
      };
      checkAlpha(kind, source, bytes, name);
      if (grey) checkGrey(bytes(), name);
      return textures.fromImage(session, texture, dtype, channels);
    } finally {
      context.deleteTexture(texture);
    }
  },
};
