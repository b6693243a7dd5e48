// The parts of a figure that the reader works. Each gives its `node`, and an `update` to show its values.

import { element, format, setText } from "./dom.js";
import { change } from "./shared.js";

const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const ICONS = {
  Pause: "M4 2.5h3v11H4zm5 0h3v11H9z",
  Play: "M4.5 2.5 13.5 8l-9 5.5z",
  Restart: "M3 3h2v10H3zm10 0v10L5.5 8z",
};

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function slider(control, label) {
  const { low, high, whole } = control;
  // A drag has 1,000 to 10,000 places, and an arrow key about 100.
  const fine = whole ? 1 : 10 ** Math.floor(Math.log10(high - low) - 3);
  const key = fine * ([1, 2, 5, 10, 20, 50, 100].find((n) => n * fine * 141 > high - low) ?? 1);
  const step = whole ? 1 : "any";
  const input = element("input", { type: "range", min: low, max: high, step, "aria-label": label });
  const output = element("span", { class: "gk-value", "aria-hidden": true });
  const text = (value) => (whole ? `${value}` : format(value, fine));
  const move = (value) => {
    const rounded = value <= low || value >= high ? value : Number(text(Math.round(value / fine) * fine));
    change(control, { value: clamp(rounded, low, high), isMoved: true });
  };
  input.addEventListener("input", () => move(input.valueAsNumber));
  // Browsers differ in how far a key moves a slider that has no step.
  input.addEventListener("keydown", (event) => {
    const [down, right] = ARROWS[event.key] ?? [{ PageUp: -10, PageDown: 10 }[event.key], 0];
    if (whole || down === undefined) return;
    event.preventDefault();
    move(control.value + (right - down) * key);
  });
  let shown;
  return {
    node: element(
      "label",
      { class: "gk-slider" },
      element("span", { class: "gk-name" }, label),
      input,
      output,
    ),
    // So that the slider keeps its length as its number changes.
    digits: Math.max(...[low, high, low + fine, high - fine].map((value) => text(value).length)),
    update() {
      if (shown === control.value) return;
      input.value = shown = control.value;
      output.textContent = whole ? `${shown}` : format(shown, Math.min(fine, Math.abs(shown) / 10));
      input.setAttribute("aria-valuetext", output.textContent);
    },
  };
}

export function button(name, onclick) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", true);
  svg.append(path);
  const text = element("span");
  const node = Object.assign(element("button", { type: "button" }, svg, text), { onclick });
  const rename = (next) => {
    if (text.textContent !== next) path.setAttribute("d", ICONS[next]);
    setText(text, next);
  };
  rename(name);
  return { node, rename };
}

export function transport(player) {
  const { clock } = player;
  const pause = button("Pause", () => change(clock, { paused: !clock.paused }));
  const restart = button("Restart", () => player.restart());
  const time = player.controls.includes(clock) && element("span", { class: "gk-time" });
  return {
    node: element("div", { class: "gk-transport" }, pause.node, restart.node, time),
    update() {
      pause.rename(clock.paused ? "Play" : "Pause");
      if (time) setText(time, `${clock.time.toFixed(1)} s`);
    },
  };
}

// The ring shows where the pointer is to those who steer it by keyboard.
export function pointer(player, canvas) {
  const control = player.pointer;
  const press = (down) => ({ down, presses: control.presses + (down && !control.down) });
  const follow = (event) => {
    if (!event.isPrimary) return;
    const box = canvas.getBoundingClientRect();
    const y = clamp((event.clientY - box.top) / box.height, 0, 1);
    const x = clamp((event.clientX - box.left) / box.width, 0, 1);
    if (event.type === "pointerdown" && event.isTrusted) canvas.setPointerCapture(event.pointerId);
    change(control, { y, x, ...press(Boolean(event.buttons & 1)) });
  };
  for (const type of ["pointerdown", "pointermove", "pointerup"]) canvas.addEventListener(type, follow);
  const release = () => control.down && change(control, press(false));
  for (const type of ["pointercancel", "blur"]) canvas.addEventListener(type, release);
  const onKey = (event) => {
    const isDown = event.type === "keydown";
    if (event.key === " " || (event.key === "Enter" && !event.shiftKey)) change(control, press(isDown));
    else if (ARROWS[event.key] && isDown) {
      const [y, x] = [control.y, control.x].map((fraction, axis) => {
        const size = player.shape[axis];
        const stride = event.shiftKey ? 1 : Math.ceil(size / 50);
        const from = Math.min(Math.floor(fraction * size), size - 1);
        return (clamp(from + stride * ARROWS[event.key][axis], 0, size - 1) + 0.5) / size;
      });
      change(control, { y, x });
    } else return;
    event.preventDefault();
  };
  for (const type of ["keydown", "keyup"]) canvas.addEventListener(type, onKey);
  canvas.tabIndex = 0;
  canvas.setAttribute("role", "application");
  canvas.setAttribute(
    "aria-label",
    `${player.view.title}. Arrow keys move the pointer, and space presses it.`,
  );
  const node = element("div", { class: "gk-ring" });
  return {
    node,
    update: () => Object.assign(node.style, { top: `${100 * control.y}%`, left: `${100 * control.x}%` }),
  };
}
