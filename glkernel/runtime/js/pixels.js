// Images in, canvas out. Both only rewrap a run of texels at another width.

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
  /^\[object (HTML(Image|Canvas|Video)Element|Image(Bitmap|Data)|OffscreenCanvas|VideoFrame)]$/;

export const pixels = {
  // The array for an image, canvas or video frame. Anything else gives undefined.
  upload({ gl, context, storage }, source, { dtype, rank }, name) {
    if (!IMAGE_KINDS.test(Object.prototype.toString.call(source))) return;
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
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, source);
      context.verify();
      const array = storage.allocate(dtype, [height, width, 4]);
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
    if (gl.canvas.width !== width || gl.canvas.height !== height) Object.assign(gl.canvas, { width, height });
    if (gl.drawingBufferWidth !== width || gl.drawingBufferHeight !== height) {
      throw failure("LimitError", `this device has no canvas of ${width} x ${height}`);
    }
    const { alpha, premultipliedAlpha } = gl.getContextAttributes();
    const style = { step: rowTexels, flip: true, channels, premultiply: alpha && premultipliedAlpha };
    rewrap(context, texture, { width, height }, style);
  },
};
