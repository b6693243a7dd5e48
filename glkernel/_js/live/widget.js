// A view as an anywidget. live/_widget.py is the other end.

import { showView } from "./figure.js";
import { change, shared } from "./shared.js";

// Jupyter's server drops a connection that sends over 10 MB at once.
const PART_BYTES = 2 ** 22;
const MOVE_MS = 50;

// anywidget gives up on a widget that has not loaded in 2 s, and a first frame can block for longer than
// that. So it waits, for a while, until the notebook's widgets have stopped arriving.
const QUIET_MS = 300;
const MOST_WAIT_MS = 5000;

function whileWidgetsLoad(model) {
  let seen, seenAt, began;
  return (now) => {
    // Only the manager's private list has those that have not loaded yet.
    const count = Object.keys(model.widget_manager?._models ?? {}).length + shared.widgets;
    if (count !== seen) [seen, seenAt] = [count, now];
    began ??= now;
    return now - seenAt < QUIET_MS && now - began < MOST_WAIT_MS;
  };
}

const slidersOf = (player) => player.controls.filter(({ kind }) => kind === "slider");

// Python counts the times that it has set a slider. Any other value from it is only an echo of a move.
function takeSliders(model, player) {
  for (const slider of slidersOf(player)) {
    const [value, revision] = model.get("sliders")[slider.id];
    if (revision > slider.revision) change(slider, { value, revision, isMoved: false });
  }
}

function moves(player) {
  const moved = slidersOf(player).filter(({ isMoved }) => isMoved);
  const sliders = Object.fromEntries(moved.map(({ id, value, revision }) => [id, [value, revision]]));
  return { sliders, time: performance.timeOrigin + performance.now() };
}

// An answer with no shape and no error says that the view is not shown.
async function answer(model, player) {
  const request = model.get("request");
  if (!request) return;
  if (!player) return model.send({ request, head: {} });
  takeSliders(model, player);
  const message = { request, ...moves(player) };
  try {
    const { data, shape } = await player.read();
    const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    for (let start = 0; start < bytes.length; start += PART_BYTES) {
      model.send({ request }, undefined, [bytes.slice(start, start + PART_BYTES).buffer]);
    }
    model.send({ ...message, head: { shape, itemsize: data.BYTES_PER_ELEMENT } });
  } catch (error) {
    model.send({ ...message, head: { error: { ...error, name: error.name, message: error.message } } });
  }
}

export const widget = (view) => ({
  initialize({ model }) {
    shared.widgets++;
    const onRequest = () => answer(model, shared.players.get(view.id));
    model.on("change:request", onRequest);
    model.send({});
    onRequest();
  },

  render({ model, el }) {
    const { player, remove } = showView(el, view);
    player.mustNotBlock = whileWidgetsLoad(model);
    const onSliders = () => takeSliders(model, player);
    onSliders();
    model.on("change:sliders", onSliders);

    // Moves are sent as they start and as they end, and in between now and then.
    let timer, isUnsent;
    const send = () => {
      clearTimeout(timer);
      timer = isUnsent && setTimeout(send, MOVE_MS);
      if (isUnsent) model.send(moves(player));
      isUnsent = false;
    };
    const onMove = ({ isMoved }) => {
      isUnsent ||= isMoved;
      if (!timer) send();
    };
    for (const slider of slidersOf(player)) slider.listeners.add(onMove);
    for (const type of ["change", "keyup"]) el.addEventListener(type, send);
    return () => {
      clearTimeout(timer);
      for (const slider of slidersOf(player)) slider.listeners.delete(onMove);
      model.off("change:sliders", onSliders);
      remove();
    };
  },
});
