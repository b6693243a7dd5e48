// A view in one place on a page: its heading, picture, scale and controls.

import { button, pointer, slider, transport } from "./controls.js";
import { element, setText } from "./dom.js";
import { Player } from "./player.js";
import { scale } from "./scale.js";

// In CSS pixels. A small picture is enlarged up to the first, and a large one reduced to the others.
const USUAL_SIZE = 560;
const MOST_WIDTH = 1024;
const MOST_HEIGHT = 768;

// Each element gets a whole number of the screen's own pixels, unless that would waste much of the room.
function fit(canvas, room) {
  const { width, height } = canvas;
  const widest = Math.min(room, Math.max(width, USUAL_SIZE), MOST_WIDTH);
  const tallest = Math.min(Math.max(height, USUAL_SIZE), MOST_HEIGHT);
  const most = devicePixelRatio * Math.min(widest / width, tallest / height);
  const whole = Math.floor(most + 1e-6);
  const zoom = (whole >= 0.75 * most ? whole : most) / devicePixelRatio;
  canvas.style.imageRendering = whole ? "pixelated" : "auto";
  canvas.style.height = `${Math.max(zoom * height, 1)}px`;
  return (canvas.style.width = `${Math.max(zoom * width, 1)}px`);
}

function faultPanel(player) {
  const [name, message, advice] = ["strong", "pre", "p"].map((tag) => element(tag));
  const again = button("Restart", () => player.restart());
  const node = element("div", { class: "gk-fault", role: "alert" }, name, message, advice, again.node);
  return {
    node,
    update() {
      const { fault } = player;
      node.hidden = !fault;
      if (!fault) return;
      const hasNoWebGL = /needs WebGL/.test(fault.message);
      setText(name, hasNoWebGL ? "WebGL is not available" : fault.name);
      setText(message, hasNoWebGL ? "" : fault.message);
      setText(advice, hasNoWebGL ? "Turn on WebGL or hardware acceleration, or try another browser." : "");
    },
  };
}

// Appends it to `parent`. Returns its player, and a function that removes it.
export function showView(parent, view) {
  const player = Player.of(view);
  const [height, width] = player.shape;
  const canvas = element("canvas", { width, height, role: "img", "aria-label": view.title });
  const ring = player.pointer && pointer(player, canvas);
  const fault = faultPanel(player);
  const key = view.scale && scale(player);
  const sliders = view.controls.flatMap(({ kind, label }, index) =>
    kind === "slider" ? slider(player.controls[index], label) : [],
  );
  const buttons = player.isAnimated && transport(player);
  const notice = element("p", { class: "gk-notice", role: "status" });
  const picture = element("div", { class: "gk-picture" }, canvas, ring?.node);
  const heading = [view.title && element("h2", {}, view.title)];
  const body = element(
    "figure",
    {},
    element("figcaption", {}, ...heading, view.description && element("p", {}, view.description)),
    element("div", { class: "gk-screen" }, picture, fault.node),
    key?.node,
    element("div", { class: "gk-controls" }, ...sliders.map(({ node }) => node), buttons.node),
    notice,
  );
  body.style.setProperty("--gk-digits", Math.max(3, ...sliders.map(({ digits }) => digits)));
  const root = element("div", { class: "gk-view" }, body);
  // JupyterLab would take the keys for its own shortcuts.
  for (const node of root.querySelectorAll("input, button, [tabindex]"))
    node.dataset.lmSuppressShortcuts = "";

  const resize = () =>
    root.clientWidth && body.style.setProperty("--gk-width", fit(canvas, root.clientWidth));
  const figure = {
    isVisible: false,
    update() {
      for (const part of [ring, fault, key, buttons, ...sliders]) part?.update?.();
      setText(notice, player.notice ?? "");
      root.classList.toggle("gk-failed", Boolean(player.fault));
      picture.setAttribute(
        "aria-busy",
        player.tasks > 0 && (!player.isRunning || player.frameMs === Infinity),
      );
    },
    paint(source) {
      if (canvas.width !== source.width || canvas.height !== source.height) {
        Object.assign(canvas, { width: source.width, height: source.height });
        resize();
      }
      const pen = canvas.getContext("2d");
      pen.globalCompositeOperation = "copy";
      pen.drawImage(source, 0, 0);
      buttons.update?.();
    },
  };
  const sight = new IntersectionObserver((entries) => {
    figure.isVisible = entries[entries.length - 1].isIntersecting;
    player.onSight();
  });
  // In the next frame, as a change of size from inside the observer is reported as an error.
  const size = new ResizeObserver(() => requestAnimationFrame(resize));
  parent.append(root);
  resize();
  player.add(figure);
  sight.observe(root);
  size.observe(root);
  // Zooming changes the screen's density.
  window.addEventListener("resize", resize);
  canvas.addEventListener("contextrestored", () => player.onSight());
  return {
    player,
    remove() {
      sight.disconnect();
      size.disconnect();
      window.removeEventListener("resize", resize);
      root.remove();
      canvas.width = canvas.height = 0;
      player.remove(figure);
    },
  };
}
