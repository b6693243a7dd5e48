// Expands a shader of the plan. _export/shader_text.py describes the form.

export function shaderText({ shaders, pieces }, index) {
  const parts = shaders[index].map((piece) => pieces[piece]);
  let count = 0;
  const position = (code) => {
    if (code === "@") return count++;
    if (code[0] === "#") return code.slice(1);
    return count - 1 - (code[0] === "$" ? code.slice(1) : code.charCodeAt(0) - 65);
  };
  const main = parts.pop().replace(/@|[#$]\d+|\b[A-Z]\b/g, (code) => ` gk_${position(code)}`);
  return parts.join("") + main;
}
