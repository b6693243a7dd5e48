// The browser's half of BrowserExecutor: a worker that runs batches of commands on one context.
//
// A batch is two WebSocket messages, its commands as JSON and then their bytes. So is its reply.

import { anyMayHaveFailed, drawChecked, firstFailure } from "./checks.js";
import { Context, wholeRect } from "./context.js";
import { deviceError } from "./errors.js";
import { holds, probe, works } from "./probe.js";
import { finish } from "./tasks.js";

const objects = new Map();
let context;
let payload;
let numbers = { count: 0 };

const view = (Type, [offset, bytes]) => new Type(payload, offset, bytes / Type.BYTES_PER_ELEMENT);

function newContext(es300) {
  const options = { antialias: false, depth: false, powerPreference: "high-performance" };
  const gl = new OffscreenCanvas(1, 1).getContext(es300 ? "webgl2" : "webgl", options);
  if (!gl) throw deviceError(`this browser offers no WebGL ${es300 ? 2 : 1} context`);
  return gl;
}

// Asked of a spare context, because the true names take an extension.
function describe(es300) {
  const gl = newContext(es300);
  const names = gl.getExtension("WEBGL_debug_renderer_info");
  const description = {
    vendor: gl.getParameter(names?.UNMASKED_VENDOR_WEBGL ?? gl.VENDOR),
    renderer: gl.getParameter(names?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER),
    version: gl.getParameter(gl.VERSION),
  };
  gl.getExtension("WEBGL_lose_context")?.loseContext();
  return description;
}

function pointNumbers(count) {
  if (count > numbers.count || !numbers.buffer) {
    context.destroy(numbers.buffer);
    const data = new Float32Array(Math.max(count, 1024)).map((_, index) => index);
    numbers = { count: data.length, buffer: context.buffer(data) };
  }
  return numbers.buffer;
}

function blended(mode, action) {
  const { gl } = context;
  gl.enable(gl.BLEND);
  gl.blendFunc(gl.ONE, gl.ONE);
  gl.blendEquation({ add: gl.FUNC_ADD, min: 0x8007, max: 0x8008 }[mode]);
  action();
  gl.disable(gl.BLEND);
}

function blendWorks(mode, float, first, second, expected) {
  return works(context, (texel) => {
    const target = texel(float);
    const shader = context.helper("uniform vec4 gk_floats[1]; void main() { gl_FragColor = gk_floats[0]; }");
    const paint = (value) => context.draw({ shader, targets: [target], floats: Array(4).fill(value) });
    paint(first);
    blended(mode, () => paint(second));
    return holds(context, target, Array(4).fill(expected));
  });
}

function vertexTexturesWork(float) {
  return works(context, (texel) => {
    const shader = context.shader(
      `attribute float gk_point; uniform highp sampler2D a; varying vec4 value;
      void main() { value = texture2D(a, vec2(0.5)); gl_Position = vec4(gk_point, 0, 0, 1); gl_PointSize = 1.0; }`,
      "precision highp float; varying vec4 value; void main() { gl_FragColor = value; }",
    );
    const values = float ? Float32Array.of(1.2345678, -2, 3, 16777215) : Uint8Array.of(1, 2, 3, 255);
    const [source, target] = [texel(float), texel(float)];
    context.write(source, wholeRect(source), values);
    context.draw({
      shader,
      samplers: [["a", source]],
      targets: [target],
      points: 1,
      numbers: pointNumbers(1),
    });
    context.destroy(shader.program);
    return holds(context, target, values);
  });
}

function resolve(draw) {
  return {
    ...draw,
    shader: objects.get(draw.shader),
    samplers: draw.samplers.map(([name, id]) => [name, objects.get(id)]),
    targets: draw.targets.map((id) => objects.get(id)),
    floats: view(Float32Array, draw.floats).slice(),
    ints: view(Int32Array, draw.ints).slice(),
    numbers: draw.points === null ? null : pointNumbers(draw.points),
  };
}

function take(id) {
  const object = objects.get(id);
  objects.delete(id);
  return object;
}

const COMMANDS = {
  open(profile) {
    context = new Context(newContext(profile.es300), profile);
    context.start();
    const found = probe(context);
    const float = found.float_textures;
    const minMax = context.webgl2 || context.extension("EXT_blend_minmax");
    if (float) context.extension("EXT_float_blend");
    return {
      ...describe(profile.es300),
      ...found,
      vertex_textures: profile.vertex_textures && vertexTexturesWork(float),
      float_blend: float && blendWorks("add", true, 16777213, 2, 16777215),
      blend_minmax:
        Boolean(minMax) && blendWorks("max", false, 1, 0.5, 255) && blendWorks("min", false, 0, 1, 0),
    };
  },

  texture(id, width, height, float) {
    objects.set(id, context.texture(width, height, float));
  },

  // Like `texture`, but a failure is reported now and spoils nothing.
  allocate(id, width, height, float) {
    const texture = context.allocate(width, height, float);
    if (!texture) throw deviceError(`could not allocate a texture of ${width} x ${height}: out of memory`);
    objects.set(id, texture);
  },

  deleteTexture: (id) => context.deleteTexture(take(id)),

  write(id, rect, data) {
    const texture = objects.get(id);
    context.write(texture, rect, view(texture.float ? Float32Array : Uint8Array, data));
  },

  read(id, rect) {
    const data = context.read(objects.get(id), rect);
    context.verify();
    return data;
  },

  shader(id, vertex, fragment) {
    objects.set(id, context.shader(vertex, fragment));
  },

  // A query may still need the shader, to draw again.
  deleteShader(id) {
    const shader = take(id);
    shader.dropped = true;
    if (!shader.queries) context.destroy(shader.program);
  },

  linkFailures(pairs) {
    return pairs
      .map((pair) => context.link(...pair))
      .map((shader) => {
        const log = context.linkFailure(shader);
        context.destroy(shader.program);
        return log;
      });
  },

  draw(query, description) {
    const draw = resolve(description);
    if (query !== null) {
      objects.set(query, draw);
      draw.shader.queries = (draw.shader.queries ?? 0) + 1;
      drawChecked(context, draw);
    } else if (draw.blend) {
      blended(draw.blend, () => context.draw(draw));
    } else {
      context.draw(draw);
    }
  },

  // For draws whose textures may change before the query is read. It holds only the outcome.
  drawAndCheck(query, description) {
    if (objects.get(query)?.written === false) return;
    const draw = resolve(description);
    drawChecked(context, draw);
    objects.set(query, { written: !finish(firstFailure(context, draw)) });
  },

  // True if none of the queries can have failed, and then they are all dropped.
  completeAll(queries) {
    const draws = queries.map((query) => objects.get(query)).filter((draw) => !draw.written);
    const searchable = (draw) => draw.targets && context.owned.has(draw.targets[0].handle);
    if (!draws.every(searchable) || finish(anyMayHaveFailed(context, draws))) return false;
    queries.forEach(COMMANDS.dropQuery);
    return true;
  },

  complete(query) {
    const draw = objects.get(query);
    const written = draw.written ?? !finish(firstFailure(context, draw));
    COMMANDS.dropQuery(query);
    return written;
  },

  dropQuery(query) {
    const { shader } = take(query);
    if (shader && !--shader.queries && shader.dropped) context.destroy(shader.program);
  },

  finish: () => context.verify(),
};

let broken = null;
let unverified = false;

// Nobody waits for `deferred` commands, so after one of them fails no later result can be trusted.
function runBatch({ deferred, awaited }) {
  try {
    for (const [name, ...args] of broken ? [] : deferred) {
      COMMANDS[name](...args);
      unverified = true;
    }
    if (!awaited) {
      context.gl.flush();
    } else if (unverified) {
      unverified = false;
      context.verify();
    }
  } catch (error) {
    broken ??= error.message;
  }
  if (broken) return { error: broken };
  try {
    return { result: awaited && COMMANDS[awaited[0]](...awaited.slice(1)) };
  } catch (error) {
    return { error: error.message };
  }
}

const socket = new WebSocket(self.name);
socket.binaryType = "arraybuffer";
let batch;
socket.onmessage = ({ data }) => {
  if (typeof data === "string") {
    batch = JSON.parse(data);
    return;
  }
  payload = data;
  const reply = runBatch(batch);
  const binary = ArrayBuffer.isView(reply.result);
  socket.send(JSON.stringify(binary ? {} : reply));
  socket.send(binary ? reply.result : new Uint8Array());
};
socket.onclose = () => {
  context?.gl.getExtension("WEBGL_lose_context")?.loseContext();
  self.close();
};
