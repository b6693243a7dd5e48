// Makes a context's state irrelevant to us, and our work invisible to whoever shares the context.

const SWITCHES = (
  "BLEND CULL_FACE DEPTH_TEST DITHER SCISSOR_TEST STENCIL_TEST SAMPLE_COVERAGE " +
  "SAMPLE_ALPHA_TO_COVERAGE RASTERIZER_DISCARD"
).split(" ");
const ATTRIBUTE_DIVISOR = 0x88fe;

// Runs `action` from WebGL's initial state. With `restore`, puts back what it found, on the first
// `units` texture units. Many queries wait for another process, so state that a steady frame does not
// touch is left until `context.claim` asks for it.
export function withCleanState(context, units, restore, action) {
  const { gl, webgl2 } = context;
  const undo = [];
  const keep = (parameter, set, value) => {
    if (restore) {
      // Chromium answers `isEnabled` without waiting.
      const before = value === false ? gl.isEnabled(parameter) : gl.getParameter(parameter);
      undo.push(() => set(before));
    }
    if (value !== undefined) set(value);
  };
  // Errors that the caller left unread are not ours.
  while (restore && gl.getError());

  for (const name of SWITCHES) {
    if (gl[name]) keep(gl[name], (on) => gl[on ? "enable" : "disable"](gl[name]), false);
  }
  const unclaimed = {
    packing() {
      context.packing ??= Object.keys(Object.getPrototypeOf(gl)).filter((name) => /^(UN)?PACK_/.test(name));
      for (const name of context.packing) {
        keep(gl[name], (value) => gl.pixelStorei(gl[name], value), name.endsWith("ALIGNMENT") ? 4 : 0);
      }
    },
    clearColour: () => keep(gl.COLOR_CLEAR_VALUE, (colour) => gl.clearColor(...colour)),
    scissor: () => keep(gl.SCISSOR_BOX, (rect) => gl.scissor(...rect)),
  };
  context.claim = (name) => {
    unclaimed[name]?.();
    unclaimed[name] = null;
  };
  const colourSpace = gl.unpackColorSpace;
  if (colourSpace && colourSpace !== "srgb") {
    gl.unpackColorSpace = "srgb";
    undo.push(() => (gl.unpackColorSpace = colourSpace));
  }
  keep(gl.COLOR_WRITEMASK, (mask) => gl.colorMask(...mask), [true, true, true, true]);
  keep(gl.VIEWPORT, (rect) => gl.viewport(...rect));
  keep(gl.CURRENT_PROGRAM, (program) => gl.useProgram(program));
  keep(gl.ARRAY_BUFFER_BINDING, (buffer) => gl.bindBuffer(gl.ARRAY_BUFFER, buffer));
  keep(gl.ACTIVE_TEXTURE, (unit) => gl.activeTexture(unit));
  for (let unit = 0; unit < units; unit++) {
    gl.activeTexture(gl.TEXTURE0 + unit);
    keep(gl.TEXTURE_BINDING_2D, (texture) => context.bindTexture({ handle: texture }, unit));
    if (webgl2) keep(gl.SAMPLER_BINDING, (sampler) => gl.bindSampler(unit, sampler), null);
  }
  for (const name of webgl2 ? ["DRAW_FRAMEBUFFER", "READ_FRAMEBUFFER"] : ["FRAMEBUFFER"]) {
    keep(gl[name + "_BINDING"], (framebuffer) => gl.bindFramebuffer(gl[name], framebuffer));
  }
  if (webgl2) {
    for (const name of ["PIXEL_PACK_BUFFER", "PIXEL_UNPACK_BUFFER"]) {
      keep(gl[name + "_BINDING"], (buffer) => gl.bindBuffer(gl[name], buffer), null);
    }
    context.vertexArray ??= context.create("VertexArray");
    keep(gl.VERTEX_ARRAY_BINDING, (array) => gl.bindVertexArray(array), context.vertexArray);
  } else if (restore) {
    setAttributesAside(context, undo);
  }
  try {
    return action();
  } finally {
    if (!gl.isContextLost()) undo.reverse().forEach((step) => step());
  }
}

// WebGL 1 has no vertex array objects of its own, and any enabled attribute can spoil a draw.
function setAttributesAside(context, undo) {
  const { gl } = context;
  const ask = (name, index = 0) => gl.getVertexAttrib(index, gl["VERTEX_ATTRIB_ARRAY_" + name]);
  const enabled = [];
  context.attributes ??= gl.getParameter(gl.MAX_VERTEX_ATTRIBS);
  for (let index = 0; index < context.attributes; index++) if (ask("ENABLED", index)) enabled.push(index);
  enabled.forEach((index) => gl.disableVertexAttribArray(index));

  const buffer = ask("BUFFER_BINDING");
  const pointer = ["SIZE", "TYPE", "NORMALIZED", "STRIDE"].map((name) => ask(name));
  const offset = gl.getVertexAttribOffset(0, gl.VERTEX_ATTRIB_ARRAY_POINTER);
  // Asking for the divisor is an error unless somebody has enabled the extension.
  const allowed = context.extension("ANGLE_instanced_arrays");
  const divisor = gl.getVertexAttrib(0, ATTRIBUTE_DIVISOR);
  if (!allowed) gl.getError();
  const instancing = divisor && gl.getExtension("ANGLE_instanced_arrays");
  if (divisor) instancing.vertexAttribDivisorANGLE(0, 0);

  undo.push(() => {
    gl.disableVertexAttribArray(0);
    enabled.forEach((index) => gl.enableVertexAttribArray(index));
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    gl.vertexAttribPointer(0, ...pointer, buffer ? offset : 0);
    if (divisor) instancing.vertexAttribDivisorANGLE(0, divisor);
  });
}
