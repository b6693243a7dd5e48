// Makes elements. Strings among the children become text, never markup.

export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter(Boolean));
  return made;
}

// Writing the same text again would have a screen reader repeat it.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// With enough digits to tell apart numbers that differ by `step`.
export function format(value, step) {
  if (typeof value === "bigint" || value === 0) return `${value}`;
  const digits = Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(step)) + 1;
  const rounded = Number(value.toPrecision(Math.min(Math.max(digits, 1), 17)));
  const short = rounded.toExponential();
  const isExtreme = Math.abs(rounded) < 1e-4 || short.length + 3 < `${rounded}`.length;
  return isExtreme ? short : `${rounded}`;
}
