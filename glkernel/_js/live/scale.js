// The key to a colour map. live/_colours.py has its colours.

import { element, format, setText } from "./dom.js";

const css = (colour) => `rgb(${colour})`;

function swatch(colour, name) {
  const square = element("i");
  square.style.background = css(colour);
  return element("span", { class: "gk-swatch" }, square, name);
}

function ends({ low, high }, isFloat) {
  if (!isFloat) return [`${low}`, `${high}`];
  if (!Number.isFinite(low)) return ["no finite number", ""];
  const step = Math.max((high / 100 - low / 100 || Math.abs(high) / 1e5) / 2, Number.MIN_VALUE);
  return [low, high].map((end) => format(end, Math.min(step, Math.abs(end) / 10 || step)));
}

export function scale(player) {
  const { dtype } = player.view;
  const { stops, special } = player.view.scale;
  const node = element("div", { class: "gk-scale", role: "group", "aria-label": "Colour scale" });
  if (dtype === "bool") {
    node.append(element("div", {}, swatch(stops[0], "False"), swatch(stops[stops.length - 1], "True")));
    return { node, update() {} };
  }
  const bar = element("div", { class: "gk-bar" });
  bar.style.background = `linear-gradient(to right, ${stops.map(css)})`;
  const labels = ["gk-low", "gk-high"].map((name) => element("span", { class: name }));
  const swatches = ["-inf", "NaN", "inf"].map((name) => swatch(special[name], name));
  node.append(bar, element("div", {}, labels[0], ...swatches, labels[1]));
  return {
    node,
    update() {
      const found = player.scale;
      swatches.forEach((one, index) => (one.hidden = !(index === 1 ? found?.hasNaN : found?.hasInf)));
      if (found) ends(found, dtype[0] === "f").forEach((text, index) => setText(labels[index], text));
    },
  };
}
