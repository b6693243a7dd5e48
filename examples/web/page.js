import createDeep from "./deep.js";
import createFractal from "./fractal.js";
import createSketch from "./sketch.js";

const HOME = { x: -0.6, y: 0, span: 3.2 };
// Any closer than these, and float32 or emulated float64 no longer tells neighbouring pixels apart.
const SMALLEST_FLOAT32_SPAN = 1e-4;
const SMALLEST_SPAN = 1e-12;
// A point from which the set branches five ways, at every scale.
const DEEP = { x: -0.5622026215230373, y: 0.6428171490727748, span: SMALLEST_SPAN };

const element = (id) => document.getElementById(id);
const number = (id) => element(id).valueAsNumber;
const canvas = element("fractal");

let fractal, deep, sketch, picture, frame;
let view = HOME;

function render() {
  frame = null;
  try {
    fractal ??= createFractal(canvas);
    sketch ??= createSketch(element("sketch"));
    const isDeep = view.span < SMALLEST_FLOAT32_SPAN;
    const kernel = isDeep ? (deep ??= createDeep(fractal.gl)) : fractal;
    kernel.draw([view.x, view.y], view.span, number("limit"));
    const source = picture ?? canvas;
    sketch.draw(source, number("ink"), number("wash"), { shape: [source.height, source.width] });
    const magnified = (HOME.span / view.span)[isDeep ? "toExponential" : "toFixed"](1);
    const how = `${isDeep ? "float64" : "float32"} on ${kernel.route}`;
    element("status").textContent = `Zoom ${magnified}×, drawn in ${how}.`;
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
element("dive").onclick = () => show(DEEP);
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
