// Expands a shader of the plan. _export/shader_text.py describes the form.

export function shaderText({ shaders, paragraphs, phrases }, index) {
  const [main, ...head] = shaders[index];
  const counts = {};
  const next = (kind) => (counts[kind] = (counts[kind] ?? -1) + 1);
  const variable = (_, kind, code) =>
    `gk_${kind}${code === "@" ? next(kind) : /\d/.test(code) ? code : counts[kind] - (code.charCodeAt(0) % 32 || 0)}`;
  return (
    head.map((paragraph) => paragraphs[paragraph]).join("") +
    main
      .replace(/./g, (character) => phrases[character] ?? character)
      .replace(/\b([A-Z])(@|\d+|[a-z]?)(?!\w)/g, variable)
      .replace(/gk_(floats|ints)(?!\[)/g, (name) => `${name}[${next(name) >> 2}].${"xyzw"[counts[name] % 4]}`)
  );
}
