// Expands a shader of the plan. _export/shader_text.py describes the form.

const uniformsOf = ({ samplers, floats, ints }) => {
  const vectors = (name, { length }) => (length ? `uniform ${name}[${(length + 3) >> 2}];` : "");
  return (
    samplers.map((_, unit) => `uniform sampler2D gk_s${unit};`).join("") +
    vectors("vec4 gk_floats", floats) +
    vectors("ivec4 gk_ints", ints)
  );
};

export function shaderText({ shaders, heads, paragraphs, phrases }, index, pass) {
  const counts = {};
  const next = (kind) => (counts[kind] = (counts[kind] ?? -1) + 1);
  const variable = (_, kind, code) =>
    `gk_${kind}${code === "@" ? next(kind) : /\d/.test(code) ? code : counts[kind] - (code.charCodeAt(0) % 32 || 0)}`;
  return (
    heads[index].map((paragraph) => paragraphs[paragraph] || uniformsOf(pass)).join("") +
    shaders[index]
      .replace(/./g, (character) => phrases[character] ?? character)
      .replace(/\b([A-Z])(@|\d+|[a-z]?)(?!\w)/g, variable)
      .replace(/gk_(floats|ints)(?!\[)/g, (name) => `${name}[${next(name) >> 2}].${"xyzw"[counts[name] % 4]}`)
  );
}
