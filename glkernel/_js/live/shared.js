// What all the views of a page have in common. Each widget brings its own copy of this code, so it is global.

export const shared = (globalThis[Symbol.for("glkernel.live.1")] ??= {
  players: new Map(),
  controls: new Map(),
  // A page may have only about 16 WebGL contexts. So every view draws on this one, and copies its picture.
  stage: null,
  // The animation frame in which a module was last made. Making one blocks, so views take turns.
  createdAt: null,
  // How many have been loaded.
  widgets: 0,
});

// A control's values, which every view that was given it sees. `listener` hears of each change.
export function joinControl(id, initial, listener) {
  if (!shared.controls.has(id)) shared.controls.set(id, { ...initial, id, listeners: new Set() });
  const control = shared.controls.get(id);
  control.listeners.add(listener);
  return control;
}

export function leaveControl(control, listener) {
  control.listeners.delete(listener);
  if (!control.listeners.size) shared.controls.delete(control.id);
}

export function change(control, values) {
  Object.assign(control, values);
  for (const listener of [...control.listeners]) listener(control);
}
