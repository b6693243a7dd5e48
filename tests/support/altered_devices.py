"""JavaScript for faulty devices: sound contexts that alter the shaders or the data that they are given."""

DEVICES = r"""
const rewriting = (rewrite, kind = "webgl") => {
    const gl = document.createElement("canvas").getContext(kind), shaderSource = gl.shaderSource.bind(gl);
    gl.shaderSource = (shader, text) => shaderSource(shader, rewrite(text));
    return gl;
};
const spoilt = (where, kind) =>
    rewriting((text) => (where(text) ? text.replaceAll("1.25", "1.5") : text), kind);
// What regrouping makes of the library's rounding to 12 bits.
const fastMath = () => rewriting((text) => text.replace(/ gk_head\w*\(\w+ x\) ?\{/g, "$& return x;"));
const noNaN = () => {
    const gl = rewriting((text) => text), { uniform4f, uniform4fv, texSubImage2D } = gl;
    const flushed = (value) => (Number.isNaN(value) ? 0 : value?.map?.(flushed) ?? value);
    const flushing = (method) => (...args) => method.apply(gl, args.map(flushed));
    return Object.assign(gl, {
        uniform4f: flushing(uniform4f), uniform4fv: flushing(uniform4fv),
        texSubImage2D: flushing(texSubImage2D),
    });
};
const halfCoordinates = () => {
    const c = "gl_FragCoord.xy";
    const unit = `(0.5 * ${[1024, 2048, 4096].map((n) => `(1.0 + step(${n}.0, ${c}))`).join(" * ")})`;
    return rewriting((text) => text.replaceAll(c, `(floor(${c} / ${unit} + 0.5) * ${unit})`));
};
"""
