// Textures in and out, and the canvas. Most of this only rewraps a run of texels at another width.

import { SAMPLING } from "./context.js";
import { failure } from "./errors.js";

// Pixel (x, y) shows the source's texels from number y * stride + x * step on. That number can be
// too large for a float, so the host divides the stride by the source's width, once as it is and
// once times 128. With a step below 1, a texel's lanes are four pixels. Above 1, each texel is a float's bytes.
const REWRAP = `uniform sampler2D a; uniform vec4 gk_floats[3];
vec4 texel(float x, float y) {
  vec4 stride = gk_floats[0], size = gk_floats[1];
  float high = floor(y / 128.0);
  vec2 at = (y - 128.0 * high) * stride.xy + high * stride.zw;
  at.x += floor(x);
  float rows = floor((at.x + 0.5) / size.x);
  return texture2D(a, (at + vec2(-rows * size.x, rows) + 0.5) / size.xy);
}
float channel(float x, float y) {
  vec4 bytes = floor(texel(x, y) * 255.0 + 0.5);
  float exponent = min(bytes.w * 2.0 + floor(bytes.z / 128.0) - 127.0, 1.0);
  float fraction = (mod(bytes.z, 128.0) * 256.0 + bytes.y) / 32768.0;
  return bytes.w > 127.0 ? 0.0 : exp2(exponent) * (1.0 + fraction);
}
void main() {
  vec4 size = gk_floats[1], style = gk_floats[2], c;
  vec2 pixel = gl_FragCoord.xy;
  float x = floor(pixel.x) * size.z, y = abs(size.w - floor(pixel.y)), lane = fract(x);
  if (size.z > 1.0) c = vec4(channel(x, y), channel(x + 1.0, y), channel(x + 2.0, y), channel(x + 3.0, y));
  else c = texel(x, y);
  if (style.x < 2.0) c = vec4(lane < 0.2 ? c.x : lane < 0.4 ? c.y : lane < 0.6 ? c.z : c.w);
  if (style.x == 2.0) c.z = 0.0;
  if (style.x < 4.0) c.w = 1.0;
  if (style.z > 0.0) c = clamp(c, 0.0, 1.0);
  if (style.y > 0.0) c.rgb *= c.a;
  gl_FragColor = c;
}`;

// `stride` is the source's texels for one row of the target. A target without a handle is the canvas.
function rewrap(
  context,
  source,
  target,
  { step = 1, stride = target.width * step, channels = 4, premultiply },
) {
  const divide = (texels) => [texels % source.width, Math.floor(texels / source.width)];
  const size = [source.width, source.height, step, target.handle ? 0 : target.height - 1];
  const style = [channels, +Boolean(premultiply), +!target.float, 0];
  const floats = [...divide(stride), ...divide(128 * stride), ...size, ...style];
  context.draw({ shader: context.helper(REWRAP), samplers: [["a", source]], targets: [target], floats });
}

function checkImage({ storage }, dtype, width, height, what) {
  if (!width || !height || Math.max(width, height) > storage.maxSize) {
    throw failure(
      "LimitError",
      `${what} is ${width} x ${height}, but a side must be from 1 to ${storage.maxSize}`,
    );
  }
  if (storage.encodings[dtype].lanes < 4) {
    throw failure("LimitError", `${what} needs float textures, which this route lacks. Use uint8`);
  }
}

// The canvas as a target of this size.
function canvasTarget({ gl, context }, height, width) {
  if (Math.max(width, height) > context.countable) {
    throw failure("LimitError", `this device cannot draw more than ${context.countable} pixels each way`);
  }
  if (gl.canvas.width !== width || gl.canvas.height !== height) Object.assign(gl.canvas, { width, height });
  if (gl.drawingBufferWidth !== width || gl.drawingBufferHeight !== height) {
    throw failure("LimitError", `this device has no canvas of ${width} x ${height}`);
  }
  return { width, height };
}

const premultiplies = ({ attributes }) => attributes.alpha && attributes.premultipliedAlpha;

// Makes a shader paint the canvas: each pixel takes the place of the texel that would have held its colour.
// `gk_canvas` has the canvas's width and last row, and that texture's width and its reciprocal.
function ontoCanvas(alpha) {
  const rewrite = (source) =>
    source
      .replace("gl_FragCoord.xy", "gk_texel()")
      .replace(
        "void main()",
        `uniform vec4 gk_canvas; vec2 gk_texel() {
          vec2 pixel = gl_FragCoord.xy;
          float n = (gk_canvas.y - floor(pixel.y)) * gk_canvas.x + floor(pixel.x), row = floor(n * gk_canvas.w);
          return vec2(n - row * gk_canvas.z, row);
        } void main()`,
      )
      .replace(/(gl_FragColor|gk_out0) ?=([^;]*);/, `vec4 gk_colour=clamp($2,0.,1.);$1=${alpha};`);
  return Object.assign(rewrite, { key: alpha });
}

const suits = ({ dtype, shape }) =>
  /^(float32|uint8)$/.test(dtype) &&
  (shape.length === 2 || (shape.length === 3 && shape[2] && shape[2] <= 4));

// A texture from the pool, with one texel for each pixel and row 0 first.
function toImage(session, { dtype, shape, rowTexels, texture }) {
  const [height, width, channels] = shape;
  checkImage(session, dtype, width, height, "the texture");
  const image = Object.assign(session.storage.texture(width, height, texture.float), { lent: true });
  rewrap(
    session.context,
    texture,
    image,
    channels ? { channels } : { step: 0.25, stride: rowTexels, channels: 1 },
  );
  return image;
}

function refuse(name) {
  throw new TypeError(`${name} takes a texture only if its example was uint8 or float32 with three axes`);
}

// All that a module needs if it neither paints nor has a parameter that a texture could be.
export const textureResults = { suits, toImage, upload: (session, value, type, name) => refuse(name) };

export const textures = {
  suits,
  toImage,

  fromImage({ context, storage }, image, dtype, channels) {
    const array = storage.allocate(dtype, [image.height, image.width, channels]);
    rewrap(context, image, array.texture, {});
    return array;
  },

  // The array for `{ texture, shape }`. The texture's own filters and wraps could blur it or make it black.
  upload(session, { texture: handle, shape }, { dtype, rank, channels = 4 }, name) {
    const { gl, context } = session;
    const [height, width, given = channels, ...extra] = shape?.length ? shape : [];
    if (rank !== 3 || !suits({ dtype, shape: [1, 1] })) refuse(name);
    if (
      ![height, width].every((n) => Number.isInteger(n) && n >= 0) ||
      ![1, 2, 3, 4].includes(given) ||
      extra.length
    ) {
      throw new TypeError(
        `the shape of ${name} must be [height, width] or [height, width, 1 to 4], not [${shape}]`,
      );
    }
    if (`${handle}` !== "[object WebGLTexture]" || !(context.owned.has(handle) || gl.isTexture(handle))) {
      throw new TypeError(`${name}.texture must be a WebGLTexture of this module's context`);
    }
    checkImage(session, dtype, width, height, name);
    const image = { handle, width, height };
    // Any error from here on is the texture's, and must not end the module.
    context.check();
    context.bindTexture(image);
    if (gl.getParameter(gl.TEXTURE_BINDING_2D) !== handle) {
      gl.getError();
      throw new TypeError(`${name}.texture must be a 2D texture`);
    }
    const before = Object.keys(SAMPLING).map((parameter) => gl.getTexParameter(gl.TEXTURE_2D, +parameter));
    context.setSampling(image);
    try {
      const array = textures.fromImage(session, image, dtype, given);
      if (!gl.getError()) return array;
      array.release();
      throw new TypeError(`${name}.texture must hold colours or floats, not ints or depths`);
    } finally {
      context.setSampling(image, before);
    }
  },

  // Row 0 goes at the top, as in an image.
  *paint(session, { shape, dtype, rowTexels, texture }) {
    const [height, width, channels] = shape;
    if (channels !== 3 && channels !== 4) throw new TypeError(`cannot draw ${dtype} of shape [${shape}]`);
    if (!width || !height) return;
    yield;
    const style = { step: rowTexels, channels, premultiply: premultiplies(session) };
    rewrap(session.context, texture, canvasTarget(session, height, width), style);
  },

  // Paints with the kernel's own draw, if a variant has only one, which cannot fail and gives each pixel a
  // texel. Returns a stand-in for the result, or else nothing.
  *paintDirectly(runner, index, job) {
    const { session, pacer, tier } = runner;
    const program = yield* runner.choose(index, job, function* ({ passes, surfaces: [surface] }) {
      const [width, texels, ...shape] = job.numbers([surface.width, surface.texels, ...surface.shape]);
      const colour = /^(float32|uint8)$/.test(surface.dtype) && surface.encoding.lanes === 4;
      // Floats then divide exactly.
      const simple = !(width & (width - 1)) && texels <= 2 ** 24 && texels === shape[0] * shape[1];
      const fits = passes.length === 1 && tier.needs.uniform_vectors < session.limits.uniform_vectors;
      return (
        colour && simple && fits && [3, 4].includes(shape[2]) && !(yield* runner.mayFail(job, passes[0]))
      );
    });
    if (!program) return;
    runner.checkRequirements(job, program);
    const [[pass], [surface]] = [program.passes, program.surfaces];
    const [wrap, height, width, channels] = job.numbers([surface.width, ...surface.shape]);
    const target = canvasTarget(session, height, width);
    const translucent = premultiplies(session) ? "vec4(gk_colour.rgb*gk_colour.a,gk_colour.a)" : "gk_colour";
    const rewrite = ontoCanvas(channels === 3 ? "vec4(gk_colour.rgb,1)" : translucent);
    const draw = yield* runner.describe(job, pass, [target], rewrite);
    draw.canvas = [width, height - 1, wrap, 1 / wrap];
    draw.control = [program.max_iterations, 0];
    for (let y = 0; y < height; y += draw.rect[3]) {
      draw.rect = pacer.band(job, pass, target, y);
      yield* pacer.draw(job, pass, draw);
    }
    return {
      retain() {
        return this;
      },
      release() {},
    };
  },
};
