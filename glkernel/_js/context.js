// Textures, shaders and draws on one WebGL context. The browser backend and exports share this.
//
// A rect is [x, y, width, height]. A draw is what `Draw` is in _runtime/executor.py.

import { deviceError } from "./errors.js";
import { finish } from "./tasks.js";

export const LOST = "the WebGL context was lost, and every array on it";

// Chromium reads 16 MB nearly twice as fast in bands of this size as at once.
const READ_BYTES = 2 ** 21;
// What a call that must not block copies in one task.
const PATIENT_BYTES = 2 ** 20;

// The two filters are NEAREST, and the two wraps CLAMP_TO_EDGE.
export const SAMPLING = { 0x2800: 0x2600, 0x2801: 0x2600, 0x2802: 0x812f, 0x2803: 0x812f };

export const wholeRect = (texture) => [0, 0, texture.width, texture.height];

export const texelArray = (texture, texels) => new (texture.float ? Float32Array : Uint8Array)(4 * texels);

// The rect in bands of rows, each with its part of `data`.
function* bands([x, y, width, height], data, patient) {
  const rows = Math.ceil((patient ? PATIENT_BYTES : READ_BYTES) / (4 * width * data.BYTES_PER_ELEMENT));
  for (let row = 0; row < height; row += rows) {
    const count = Math.min(rows, height - row);
    yield [[x, y + row, width, count], data.subarray(4 * width * row, 4 * width * (row + count))];
  }
}

export class Context {
  // `profile` says whether shaders are `es300` and whether `extensions` may be used.
  constructor(gl, profile) {
    this.gl = gl;
    this.profile = profile;
    this.webgl2 = "texStorage2D" in gl;
    this.owned = new Map();
    this.helpers = new Map();
    // Textures that another module has taken. Its calls may need them after `dispose`.
    this.borrowed = new Set();
  }

  // Comes before any use of the state that has this name in state.js, which replaces it.
  claim() {}

  extension(name) {
    return this.profile.extensions ? this.gl.getExtension(name) : null;
  }

  create(kind, ...args) {
    const object = this.gl["create" + kind](...args);
    this.owned.set(object, kind);
    return object;
  }

  destroy(object) {
    if (object && this.owned.has(object)) this.gl["delete" + this.owned.get(object)](object);
    this.owned.delete(object);
  }

  dispose() {
    const spared = [...this.borrowed].flatMap((texture) => [texture.handle, texture.framebuffer]);
    for (const object of this.owned.keys()) if (!spared.includes(object)) this.destroy(object);
  }

  // Makes what every draw needs. From here on, the context's state must be WebGL's initial one.
  start() {
    const { gl } = this;
    gl.disable(gl.DITHER);
    this.knownTexel = this.texture(1, 1, false);
    this.write(this.knownTexel, wholeRect(this.knownTexel), Uint8Array.of(1, 2, 3, 4));
    this.verify();
    if (!(gl.getShaderPrecisionFormat(gl.FRAGMENT_SHADER, gl.HIGH_FLOAT)?.precision >= 23)) {
      throw deviceError(
        "this device has no highp floats in fragment shaders, so it cannot compute in float32",
      );
    }
    this.triangle = this.buffer(Float32Array.of(-1, -1, 3, -1, -1, 3));
    this.multiple = this.create("Framebuffer");
    this.parallel = this.extension("KHR_parallel_shader_compile");
  }

  // Waits for the device. A lost context reads as zeros, and may not admit the loss until the next
  // task, so only reading back a known texel proves that the reads before it were real.
  verify() {
    this.check(this.read(this.knownTexel, wholeRect(this.knownTexel))[3] !== 4);
  }

  // After an error, any array may be corrupt, so every later check throws it too.
  check(lost) {
    const { gl } = this;
    const code = gl.getError();
    if (code === gl.OUT_OF_MEMORY) this.broken ??= "the device ran out of memory";
    if (lost || code === gl.CONTEXT_LOST_WEBGL) this.broken ??= LOST;
    if (code) this.broken ??= `WebGL reported error 0x${code.toString(16)}`;
    this.throwIfBroken();
  }

  throwIfBroken() {
    if (this.broken) throw deviceError(this.broken, this.broken === LOST && { lost: true });
  }

  // A patient caller's wait for all commands so far. Without fences, the device gets a task's head start.
  *idle() {
    const { gl } = this;
    if (!this.patient) return;
    const fence = this.webgl2 && gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    if (fence) this.owned.set(fence, "Sync");
    gl.flush();
    yield () => !this.owned.has(fence) || gl.getSyncParameter(fence, gl.SYNC_STATUS) !== gl.UNSIGNALED;
    this.destroy(fence);
  }

  // A texture that is known to exist, or null. Failing to make it spoils nothing.
  allocate(width, height, float) {
    this.check();
    const texture = this.texture(width, height, float);
    if (!this.gl.getError()) return texture;
    this.deleteTexture(texture);
    while (this.gl.getError());
    this.verify();
    return null;
  }

  buffer(data) {
    const { gl } = this;
    const buffer = this.create("Buffer");
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    gl.bufferData(gl.ARRAY_BUFFER, data, gl.STATIC_DRAW);
    return buffer;
  }

  bindTexture(texture, unit = 0) {
    const { gl } = this;
    gl.activeTexture(gl.TEXTURE0 + unit);
    gl.bindTexture(gl.TEXTURE_2D, texture.handle);
  }

  texture(width, height, float) {
    const { gl } = this;
    const texture = { handle: this.create("Texture"), width, height, float };
    texture.type = float ? gl.FLOAT : gl.UNSIGNED_BYTE;
    this.claim("packing");
    this.setSampling(texture);
    const format = float && this.webgl2 ? gl.RGBA32F : gl.RGBA;
    gl.texImage2D(gl.TEXTURE_2D, 0, format, width, height, 0, gl.RGBA, texture.type, null);
    return texture;
  }

  // Binds the texture, and sets the parameters in `SAMPLING`.
  setSampling(texture, values = Object.values(SAMPLING)) {
    const { gl } = this;
    this.bindTexture(texture);
    Object.keys(SAMPLING).forEach((name, i) => gl.texParameteri(gl.TEXTURE_2D, +name, values[i]));
  }

  deleteTexture(texture) {
    this.destroy(texture.framebuffer);
    this.destroy(texture.handle);
  }

  write(texture, rect, data) {
    const { gl } = this;
    this.claim("packing");
    this.bindTexture(texture);
    gl.texSubImage2D(gl.TEXTURE_2D, 0, ...rect, gl.RGBA, texture.type, data);
  }

  // The data can be trusted only after `verify`.
  read(texture, rect, out = texelArray(texture, rect[2] * rect[3])) {
    for (const [band, part] of bands(rect, out)) this.readPixels(texture, band, part);
    return out;
  }

  readPixels(texture, rect, destination) {
    this.claim("packing");
    this.bindTargets([texture]);
    this.gl.readPixels(...rect, this.gl.RGBA, texture.type, destination);
  }

  // Starts a read, and returns what ends it. Chromium gives a pixel buffer's data without waiting only once.
  request(texture, rect, out) {
    const { gl } = this;
    const buffer = this.create("Buffer");
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, buffer);
    gl.bufferData(gl.PIXEL_PACK_BUFFER, out.byteLength, gl.STREAM_READ);
    this.readPixels(texture, rect, 0);
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, null);
    return () => {
      gl.bindBuffer(gl.PIXEL_PACK_BUFFER, buffer);
      gl.getBufferSubData(gl.PIXEL_PACK_BUFFER, 0, out);
      this.destroy(buffer);
    };
  }

  // `read` and `verify`, through a pixel buffer if the caller is patient and the context has them.
  *receive(texture, rect, out = texelArray(texture, rect[2] * rect[3])) {
    const { knownTexel } = this;
    const buffered = this.patient && this.webgl2;
    if (!buffered) yield* this.idle();
    for (const [band, part] of bands(rect, out, this.patient)) {
      if (!buffered) {
        this.readPixels(texture, band, part);
        yield;
        continue;
      }
      const known = new Uint8Array(4);
      const fetches = [
        this.request(texture, band, part),
        this.request(knownTexel, wholeRect(knownTexel), known),
      ];
      yield* this.idle();
      fetches.forEach((fetch) => fetch());
      if (known[3] !== 4) this.check(true);
    }
    // Asking for errors waits for another process, so it is done once.
    if (buffered) this.check();
    else this.verify();
    return out;
  }

  // `write`, which a patient caller does a band at a time.
  *send(texture, rect, data) {
    if (!this.patient) return this.write(texture, rect, data);
    for (const [band, part] of bands(rect, data, true)) {
      if (band[1] > rect[1]) yield* this.idle();
      this.write(texture, band, part);
    }
  }

  // A target without a handle is the canvas.
  bindTargets(targets) {
    const { gl } = this;
    const [first] = targets;
    const attach = (texture, index) => {
      const point = gl.COLOR_ATTACHMENT0 + index;
      gl.framebufferTexture2D(gl.FRAMEBUFFER, point, gl.TEXTURE_2D, texture?.handle ?? null, 0);
      return point;
    };
    if (targets.length > 1) {
      gl.bindFramebuffer(gl.FRAMEBUFFER, this.multiple);
      const points = targets.map(attach);
      if (this.webgl2) gl.drawBuffers(points);
      else this.extension("WEBGL_draw_buffers").drawBuffersWEBGL(points);
      // An attachment would keep a deleted texture's memory alive, and spoil the next draw's size.
      return () => targets.forEach((_, index) => attach(null, index));
    }
    const fresh = first.handle && !first.framebuffer;
    if (fresh) first.framebuffer = this.create("Framebuffer");
    gl.bindFramebuffer(gl.FRAMEBUFFER, first.framebuffer ?? null);
    if (fresh) attach(first, 0);
  }

  // Starts compiling. `linkFailure` waits for the outcome.
  link(vertex, fragment) {
    const { gl } = this;
    const program = this.create("Program");
    const stages = [vertex, fragment].map((source, index) => {
      const stage = gl.createShader(index ? gl.FRAGMENT_SHADER : gl.VERTEX_SHADER);
      gl.shaderSource(stage, source);
      gl.compileShader(stage);
      gl.attachShader(program, stage);
      gl.deleteShader(stage);
      return stage;
    });
    gl.bindAttribLocation(program, 0, vertex.includes("gk_point") ? "gk_point" : "gk_corner");
    gl.linkProgram(program);
    return { program, stages, locations: new Map() };
  }

  linkFailure({ program, stages }) {
    const { gl } = this;
    if (gl.getProgramParameter(program, gl.LINK_STATUS)) return null;
    this.verify();
    return stages.map((stage) => gl.getShaderInfoLog(stage)).join("") + gl.getProgramInfoLog(program);
  }

  // The shader, once it can draw.
  *linked(shader) {
    const { gl, parallel } = this;
    const { program } = shader;
    if (shader.log === undefined) {
      const compiling = () => gl.getProgramParameter(program, parallel.COMPLETION_STATUS_KHR) === false;
      if (parallel) yield () => !this.owned.has(program) || !compiling();
      else yield* this.idle();
    }
    if (shader.log === undefined) shader.log = this.linkFailure(shader);
    if (shader.log === null) return shader;
    this.destroy(program);
    throw deviceError(`the browser rejected a shader: ${shader.log}`);
  }

  shader(vertex, fragment) {
    return finish(this.linked(this.link(vertex, fragment)));
  }

  // One of the runtime's own small shaders.
  linkedHelper(body, header = "") {
    if (!this.helpers.has(body)) {
      const vertex = "attribute vec2 gk_corner; void main() { gl_Position = vec4(gk_corner, 0.0, 1.0); }";
      const precision = "precision highp float; precision highp int; precision highp sampler2D;\n";
      this.helpers.set(body, this.link(vertex, header + precision + body));
    }
    return this.linked(this.helpers.get(body));
  }

  helper(body, header) {
    return finish(this.linkedHelper(body, header));
  }

  clip(target, rect) {
    const { gl } = this;
    if (!rect || `${rect}` === `${wholeRect(target)}`) return gl.disable(gl.SCISSOR_TEST);
    this.claim("scissor");
    gl.enable(gl.SCISSOR_TEST);
    gl.scissor(...rect);
  }

  clear(texture, rect, colour) {
    const { gl } = this;
    this.bindTargets([texture]);
    this.clip(texture, rect);
    this.claim("clearColour");
    gl.clearColor(...colour);
    gl.clear(gl.COLOR_BUFFER_BIT);
  }

  // `points`, if given, is a count, and `numbers` a buffer that holds 0, 1, 2 and so on.
  draw({ shader, targets, samplers = [], floats, ints, control = [0, 0], rect, points, numbers, canvas }) {
    const { gl } = this;
    const locate = (name) => {
      if (!shader.locations.has(name))
        shader.locations.set(name, gl.getUniformLocation(shader.program, name));
      return shader.locations.get(name);
    };
    const detach = this.bindTargets(targets);
    gl.useProgram(shader.program);
    samplers.forEach(([name, texture], unit) => {
      this.bindTexture(texture, unit);
      gl.uniform1i(locate(name), unit);
    });
    if (floats?.length) gl.uniform4fv(locate("gk_floats"), floats);
    if (ints?.length) gl.uniform4iv(locate("gk_ints"), ints);
    gl.uniform4f(locate("gk_special"), 1, 0, Infinity, NaN);
    if (canvas) gl.uniform4fv(locate("gk_canvas"), canvas);
    gl.uniform2iv(locate("gk_control"), control);
    gl.viewport(...wholeRect(targets[0]));
    this.clip(targets[0], rect);
    gl.bindBuffer(gl.ARRAY_BUFFER, numbers ?? this.triangle);
    gl.enableVertexAttribArray(0);
    gl.vertexAttribPointer(0, numbers ? 1 : 2, gl.FLOAT, false, 0, 0);
    gl.drawArrays(numbers ? gl.POINTS : gl.TRIANGLES, 0, points ?? 3);
    detach?.();
  }
}
