// The life of the page's one WebGL context.

import { shared } from "./shared.js";

// A browser that has ended a context to make room for another may never restore it.
const RESTORE_MS = 2000;
const IDLE_MS = 250;

const eachPlayer = (action) => [...shared.players.values()].forEach(action);

export function openStage() {
  if (shared.stage) return shared.stage;
  const stage = (shared.stage = { canvas: document.createElement("canvas"), gl: null, lost: false });
  stage.canvas.addEventListener("webglcontextlost", () => {
    if (shared.stage !== stage) return;
    stage.lost = true;
    stage.timer = setTimeout(closeStage, RESTORE_MS);
    eachPlayer((player) => player.loseArrays());
  });
  stage.canvas.addEventListener("webglcontextrestored", () => {
    stage.lost = false;
    clearTimeout(stage.timer);
    eachPlayer((player) => player.wake());
  });
  return stage;
}

// The next frame of any view opens another.
export function closeStage() {
  const { stage } = shared;
  if (!stage) return;
  clearTimeout(stage.timer);
  eachPlayer((player) => player.unload());
  shared.stage = null;
  stage.gl?.getExtension("WEBGL_lose_context")?.loseContext();
  eachPlayer((player) => player.wake());
}

// Frames cannot share a context, but do share the limit. So one that is out of sight gives its own back.
export function closeStageIfIdle() {
  if (!shared.players.size) return closeStage();
  if (window === window.top) return;
  const isIdle = () => [...shared.players.values()].every((player) => !player.isVisible && !player.tasks);
  if (isIdle()) setTimeout(() => isIdle() && closeStage(), IDLE_MS);
}
