import createFractal from "./fractal.js";
import createSketch from "./sketch.js";

const HOME = { x: -0.6, y: 0, span: 3.2 };
// Any closer, and float32 no longer tells neighbouring pixels apart.
const SMALLEST_SPAN = 1e-4;

const element = (id) => document.getElementById(id);
const number = (id) => element(id).valueAsNumber;
const canvas = element("fractal");

let fractal, sketch, picture, frame;
let view = HOME;

function render() {
  frame = null;
  try {
    fractal ??= createFractal(canvas);
    sketch ??= createSketch(element("sketch"));
    const start = performance.now();
    fractal.draw([view.x, view.y], view.span, number("limit"));
    const source = picture ?? canvas;
    sketch.draw(source, number("ink"), number("wash"), { shape: [source.height, source.width] });
    const time = (performance.now() - start).toFixed(0);
    const magnified = (HOME.span / view.span).toFixed(1);
    element("status").textContent = `Zoom ${magnified}×, drawn in ${time} ms with ${fractal.route}.`;
  } catch (error) {
    element("status").textContent = String(error);
  }
}

function show(next = view) {
  view = next;
  frame ??= requestAnimationFrame(render);
}

// Keeps the point under the pointer where it is. Without an event, that is the middle.
function zoom(factor, event) {
  const right = event ? (event.offsetX - canvas.clientWidth / 2) / canvas.clientWidth : 0;
  const down = event ? (event.offsetY - canvas.clientHeight / 2) / canvas.clientWidth : 0;
  const span = Math.min(Math.max(view.span / factor, SMALLEST_SPAN), 2 * HOME.span);
  show({ x: view.x + right * (view.span - span), y: view.y - down * (view.span - span), span });
}

canvas.onwheel = (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / 400), event);
};
canvas.ondblclick = (event) => zoom(2, event);
canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
canvas.onpointermove = ({ buttons, movementX, movementY }) => {
  const scale = view.span / canvas.clientWidth;
  if (buttons) show({ ...view, x: view.x - movementX * scale, y: view.y + movementY * scale });
};
element("zoom-in").onclick = () => zoom(2);
element("zoom-out").onclick = () => zoom(0.5);
element("reset").onclick = () => show(HOME);
for (const id of ["limit", "ink", "wash"]) element(id).oninput = () => show();
element("picture").onchange = async ({ target: { files } }) => {
  try {
    picture = files.length ? await createImageBitmap(files[0]) : null;
    show();
  } catch {
    element("status").textContent = `${files[0].name} is not a picture that this browser can read.`;
  }
};
show();
