// The page's half of web_apps.py.

const load = async (text) =>
  (await import(URL.createObjectURL(new Blob([text], { type: "text/javascript" })))).default;
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const noise = (size, seed) => new Float32Array(size).map((_, i) => ((i * 7919 + seed) % 10007) / 10007);
const median = (numbers) => [...numbers].sort((a, b) => a - b)[numbers.length >> 1];

const VERTEX = "attribute vec2 corner; void main() { gl_Position = vec4(corner, 0.0, 1.0); }";
// What somebody would write in place of the kernels, with the driver's own maths and a cell in each texel.
const OWN_SHADERS = (side) => {
  const start = "precision highp float; uniform highp sampler2D u; uniform float t;";
  const flipped = `vec2(gl_FragCoord.x, ${side}.0 - gl_FragCoord.y)`;
  return {
    plasma: `${start} void main() {
      vec2 p = floor(${flipped}) / 40.0;
      float v = sin(p.x + t) + sin(p.y - t) + sin(length(p - 6.0) + t);
      gl_FragColor = vec4(0.5 + 0.5 * sin(v), 0.5 + 0.5 * cos(v), 0.5 + v / 6.0, 1.0);
    }`,
    heat: `${start} float at(float x, float y) { return texture2D(u, (gl_FragCoord.xy + vec2(x, y)) / ${side}.0).x; }
    void main() {
      float v = at(0.0, 0.0);
      gl_FragColor = vec4(v + t * (at(0.0, -1.0) + at(0.0, 1.0) + at(-1.0, 0.0) + at(1.0, 0.0) - 4.0 * v));
    }`,
    glow: `${start} void main() {
      float v = texture2D(u, ${flipped} / ${side}.0).x;
      gl_FragColor = vec4(v, v * v, 1.0 - v, 1.0);
    }`,
  };
};

// The fragment shader and uniforms of each draw that `action` makes.
function spy(gl, action) {
  const draws = [];
  gl.drawArrays = () => {
    const program = gl.getParameter(gl.CURRENT_PROGRAM);
    const sources = gl.getAttachedShaders(program).map((shader) => shader.source);
    const uniforms = [];
    for (let i = 0; i < gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS); i++) {
      const { name, size, type } = gl.getActiveUniform(program, i);
      const setter = {
        [gl.FLOAT_VEC4]: "uniform4fv",
        [gl.INT_VEC4]: "uniform4iv",
        [gl.INT_VEC2]: "uniform2iv",
      }[type];
      const item = (_, n) => [
        ...gl.getUniform(program, gl.getUniformLocation(program, name.replace("[0]", `[${n}]`))),
      ];
      if (setter) uniforms.push([name, setter, Array.from({ length: size }, item).flat()]);
    }
    draws.push({ fragment: sources.find((source) => !source.includes("gl_Position")), uniforms });
  };
  action();
  delete gl.drawArrays;
  return draws;
}

// A frame as a plain WebGL loop. The last draw paints, and one before it steps a state of `width` x `side` texels.
function handWritten(draws, side, width, initial) {
  const canvas = Object.assign(document.createElement("canvas"), { width: side, height: side });
  const gl = canvas.getContext("webgl", { antialias: false, depth: false });
  gl.getExtension("OES_texture_float");
  gl.getExtension("WEBGL_color_buffer_float");
  gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
  gl.bufferData(gl.ARRAY_BUFFER, Float32Array.of(-1, -1, 3, -1, -1, 3), gl.STATIC_DRAW);
  gl.enableVertexAttribArray(0);
  gl.vertexAttribPointer(0, 2, gl.FLOAT, false, 0, 0);
  const [paint, step] = draws.reverse().map(({ fragment, uniforms }) => {
    const program = gl.createProgram();
    for (const source of [VERTEX, fragment]) {
      const shader = gl.createShader(source === VERTEX ? gl.VERTEX_SHADER : gl.FRAGMENT_SHADER);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    gl.useProgram(program);
    const located = uniforms.map(([name, ...rest]) => [gl.getUniformLocation(program, name), ...rest]);
    const set = ([location, setter, values]) => gl[setter](location, values);
    located.forEach(set);
    const changing = located.filter((_, i) => /^(t|gk_floats.*)$/.test(uniforms[i][0]));
    return (framebuffer, columns) => {
      gl.useProgram(program);
      changing.forEach(set);
      gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
      gl.viewport(0, 0, columns, side);
      gl.drawArrays(gl.TRIANGLES, 0, 3);
    };
  });
  const states = (step ? [initial, null] : []).map((data) => {
    const [texture, framebuffer] = [gl.createTexture(), gl.createFramebuffer()];
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, width, side, 0, gl.RGBA, gl.FLOAT, data);
    for (const name of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER])
      gl.texParameteri(gl.TEXTURE_2D, name, gl.NEAREST);
    for (const name of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T])
      gl.texParameteri(gl.TEXTURE_2D, name, gl.CLAMP_TO_EDGE);
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
    return { texture, framebuffer };
  });
  if (step) gl.bindTexture(gl.TEXTURE_2D, states[0].texture);
  const frame = () => {
    if (step) {
      step(states.reverse()[0].framebuffer, width);
      gl.bindTexture(gl.TEXTURE_2D, states[0].texture);
    }
    paint(null, side);
  };
  return { gl, frame };
}

function pixels(gl, side) {
  const bytes = new Uint8Array(4 * side * side);
  gl.bindFramebuffer(gl.FRAMEBUFFER, null);
  gl.readPixels(0, 0, side, side, gl.RGBA, gl.UNSIGNED_BYTE, bytes);
  return bytes;
}

// Milliseconds for a frame, in batches that end by waiting for the device. All must paint the same picture.
globalThis.timeFrames = async (text, side) => {
  const BATCH = 15;
  const gl = document.createElement("canvas").getContext("webgl", { antialias: false, depth: false });
  const { shaderSource } = gl;
  Object.getPrototypeOf(gl).shaderSource = function (shader, source) {
    shaderSource.call(this, shader, (shader.source = source));
  };
  const create = await load(text);
  const [owned, shared] = [create(), create(gl)];
  const [shape, data, own] = [[side, side], noise(side * side, 1), OWN_SHADERS(side)];
  const spread = new Float32Array(4 * data.length).map((_, i) => data[i >> 2]);
  const ownDraw = (name, t = 0) => ({ fragment: own[name], uniforms: [["t", "uniform1fv", [t]]] });
  // Each scene makes a function that draws its next frame.
  const scenes = {
    plasma: [
      ({ plasma }) =>
        () =>
          plasma.draw(1.5, { shape }),
      [ownDraw("plasma", 1.5)],
    ],
    "heat step and colours": [
      ({ heat, glow }) => {
        let u = heat.launch({ data, shape }, 0);
        return () => {
          const old = u;
          glow.draw((u = heat.launch(old, 0.2)));
          old.dispose();
        };
      },
      [ownDraw("heat", 0.2), ownDraw("glow")],
    ],
  };
  const results = {};
  for (const [name, [start, ownDraws]] of Object.entries(scenes)) {
    start(owned)();
    const draws = spy(owned.gl, start(owned));
    if (draws.length !== ownDraws.length) throw new Error(`${name} takes ${draws.length} draws`);
    const contenders = {
      module: { gl: owned.gl, frame: start(owned) },
      shared: { gl, frame: start(shared) },
      same: handWritten(draws, side, side / 4, data),
      own: handWritten(ownDraws, side, side, spread),
    };
    const [first, ...others] = Object.values(contenders).map((one) => (one.frame(), pixels(one.gl, side)));
    if (others.some((bytes) => bytes.some((byte, i) => Math.abs(byte - first[i]) > 1)))
      throw new Error(`${name}: the pictures differ`);
    const times = (results[name] = { module: [], shared: [], same: [], own: [], host: [] });
    for (let round = 0; round < 11; round++) {
      for (const [key, contender] of Object.entries(contenders)) {
        await sleep(5);
        const began = performance.now();
        for (let i = 0; i < BATCH; i++) contender.frame();
        if (key === "module") times.host.push((performance.now() - began) / BATCH);
        pixels(contender.gl, 1);
        times[key].push((performance.now() - began) / BATCH);
      }
    }
  }
  [owned, shared].forEach((module) => module.dispose());
  return results;
};

// The longest time between two ticks of a timer, which is at least the longest task, and the time in all.
async function watched(action) {
  await sleep(20);
  const began = performance.now();
  let [last, longest] = [began, 0];
  const tick = () => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  };
  const timer = setInterval(tick, 1);
  const result = await action();
  tick();
  clearInterval(timer);
  return { longest, total: last - began, result };
}

globalThis.timeBlocks = async (text) => {
  const kernels = (await load(text))();
  const [a, b] = [noise(2 ** 22, 1), noise(2 ** 22, 2)];
  const square = (data) => ({ data: data.subarray(0, 512 * 512), shape: [512, 512] });
  const calls = {
    "saxpy, 4M": [kernels.saxpy, 2.5, a, b, { shape: a.length }],
    "matmul, 512": [kernels.matmul, square(a), square(b), { shape: [512, 512] }],
    "Mandelbrot, 1024²": [kernels.mandelbrot, 3 / 1024, 256, { shape: [1024, 1024] }],
  };
  const rows = {};
  for (const [name, [kernel, ...args]] of Object.entries(calls)) {
    const [first, later, blocking] = [await watched(() => kernel.run(...args)), [], []];
    for (let i = 0; i < 5; i++) {
      const { longest, total } = await watched(() => kernel.run(...args));
      later.push({ longest, total });
    }
    for (let i = 0; i < 3; i++) blocking.push(await watched(() => kernel(...args)));
    if (first.result.data.some((value, i) => value !== blocking[0].result.data[i]))
      throw new Error(`${name}: run and the blocking call differ`);
    const total = (runs) => median(runs.map((run) => run.total));
    const longest = Math.max(...later.map((run) => run.longest));
    rows[name] = { first: first.longest, longest, total: total(later), blocking: total(blocking) };
  }
  kernels.dispose();
  return rows;
};

// Each frame steps a state, launches a kernel that needs checking, takes a texture and paints. Some also read.
globalThis.startSoak = async (text) => {
  const faults = [];
  const { heat, glow, pick, gl } = (await load(text))(undefined, { onerror: (error) => faults.push(error) });
  const live = { textures: 0, others: 0 };
  for (const kind of ["Texture", "Framebuffer", "Buffer", "Program"]) {
    for (const [verb, change] of Object.entries({ create: 1, delete: -1 })) {
      const method = gl[verb + kind].bind(gl);
      gl[verb + kind] = (object) => (
        (live[kind === "Texture" ? "textures" : "others"] += change),
        method(object)
      );
    }
  }
  const shape = [61, 67];
  const columns = new Int32Array(67).map((_, i) => (i * 5) % 67);
  let u = heat.launch({ data: noise(61 * 67, 1), shape }, 0);
  globalThis.soak = async (frames) => {
    for (let frame = 1; frame <= frames; frame++) {
      const [old, picked] = [u, pick.launch(u, columns, { shape })];
      u = heat.launch(picked, 0.2);
      u.texture();
      glow.draw(u, { shape });
      [old, picked].forEach((handle) => handle.dispose());
      if (frame % 10 === 0) await u.readAsync();
    }
    if (faults.length) throw faults[0];
  };
  globalThis.liveObjects = () => live;
};
