// What a context can do, found by trying: a listed extension often works only in part.

import { wholeRect } from "./context.js";

// Runs `test` with a maker of one-texel textures. Any error on the way counts as no.
export function works(context, test) {
  const made = [];
  let passed = false;
  try {
    passed = test((float) => made[made.push(context.texture(1, 1, float)) - 1]);
  } catch (error) {
    if (error.name !== "DeviceError") throw error;
  }
  for (const texture of made) context.deleteTexture(texture);
  while (context.gl.getError()) passed = false;
  context.broken = null;
  return Boolean(passed);
}

export function holds(context, texture, expected) {
  return context.read(texture, wholeRect(texture)).every((value, index) => value === expected[index]);
}

function floatTextures(context) {
  if (!context.extension(context.webgl2 ? "EXT_color_buffer_float" : "OES_texture_float")) return false;
  context.extension("WEBGL_color_buffer_float");
  return works(context, (texel) => {
    const values = Float32Array.of(1.2345678, -16777215, 3e38, 1e-30);
    const [source, target] = [texel(true), texel(true)];
    context.write(source, wholeRect(source), values);
    const shader = context.helper(
      "uniform sampler2D a; void main() { gl_FragColor = texture2D(a, vec2(0.5)); }",
    );
    context.draw({ shader, samplers: [["a", source]], targets: [target] });
    return holds(context, target, values);
  });
}

function drawBuffers(context, float) {
  const { gl } = context;
  // A WebGL 2 context gives several outputs to GLSL ES 3.00 only.
  if (context.webgl2) return context.profile.es300 ? gl.getParameter(gl.MAX_DRAW_BUFFERS) : 1;
  const extension = context.extension("WEBGL_draw_buffers");
  const four = (texel) => {
    const shader = context.helper(
      "void main() { for (int i = 0; i < 4; i++) gl_FragData[i] = vec4(float(i == 3)); }",
      "#extension GL_EXT_draw_buffers : require\n",
    );
    const targets = [0, 1, 2, 3].map(() => texel(float));
    context.draw({ shader, targets });
    return holds(context, targets[3], Array(4).fill(float ? 1 : 255));
  };
  return extension && works(context, four) ? gl.getParameter(extension.MAX_DRAW_BUFFERS_WEBGL) : 1;
}

// GLSL ES 1.00 promises 17 bits, and some devices keep an int in a float.
export function wideIntegers(context) {
  return works(context, (texel) => {
    const shader = context.helper(`uniform ivec4 gk_ints[2]; void main() {
      ivec4 a = gk_ints[0];
      gl_FragColor = vec4(equal(ivec4(a.x * a.y, a.x / a.z, a.x + a.x, a.x - a.w), gk_ints[1]));
    }`);
    const big = 2147483629;
    const ints = Int32Array.of(big, 48271, 7, big - 1, Math.imul(big, 48271), big / 7, big + big, 1);
    const target = texel(false);
    context.draw({ shader, ints, targets: [target] });
    return holds(context, target, [255, 255, 255, 255]);
  });
}

// How many columns and rows, of the first `size`, a shader can tell apart. gl_FragCoord may have 16 bits.
export function exactCoordinates(context, size) {
  const shader = context.helper(`void main() {
    vec2 pixel = gl_FragCoord.xy;
    pixel = floor(pixel);
    float n = pixel.x + pixel.y, high = floor(n / 256.0);
    gl_FragColor = vec4(n - 256.0 * high, high, 0.0, 0.0) / 255.0;
  }`);
  const along = (width, height) => {
    const strip = context.texture(width, height, false);
    context.draw({ shader, targets: [strip] });
    const bytes = context.read(strip, wholeRect(strip));
    context.deleteTexture(strip);
    let n = 0;
    while (bytes[4 * n] + 256 * bytes[4 * n + 1] === n) n++;
    return n;
  };
  const exact = Math.min(along(size, 1), along(1, size));
  context.verify();
  return exact;
}

export const LOOP_TRIAL = 2 ** 17;

// How many iterations the driver allows a shader, up to `LOOP_TRIAL`. Mesa 22 stops at 65,535.
export function* loopBudget(context) {
  const shader = yield* context.linkedHelper(`uniform vec4 gk_floats[1]; void main() {
    float n = 0.0;
    for (int i = 0; i < 1000000000; i++) { if (n * n >= gk_floats[0].x) break; n += gk_floats[0].y; }
    gl_FragColor = vec4(floor(n / 1024.0) / 255.0);
  }`);
  const target = context.texture(1, 1, false);
  context.draw({ shader, floats: [LOOP_TRIAL ** 2, 1, 0, 0], targets: [target] });
  const [count] = yield* context.receive(target, wholeRect(target));
  context.deleteTexture(target);
  return 1024 * count;
}

// Named as in `Capabilities` of _runtime/executor.py, and kept under the profile's ceilings.
export function probe(context) {
  const { gl, profile } = context;
  const limit = (name, parameter) => Math.min(gl.getParameter(parameter), profile[name] ?? Infinity);
  const float = floatTextures(context);
  return {
    max_texture_size: Math.min(
      limit("max_texture_size", gl.MAX_TEXTURE_SIZE),
      ...gl.getParameter(gl.MAX_VIEWPORT_DIMS),
    ),
    texture_units: limit("texture_units", gl.MAX_TEXTURE_IMAGE_UNITS),
    uniform_vectors: limit("uniform_vectors", gl.MAX_FRAGMENT_UNIFORM_VECTORS),
    float_textures: float,
    draw_buffers: drawBuffers(context, float),
  };
}
