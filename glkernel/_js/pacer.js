// Cuts a pass into bands of rows, so that no draw keeps the device for long.

import { drawChecked } from "./checks.js";

// Operations in one draw. Longer ones freeze the screen, until the system resets the GPU.
const DRAW_WORK = 2 ** 32;
// A call that must not block starts with this many, and learns what a pass does in a slice of time.
const FIRST_WORK = 2 ** 22;

// Few threads use all the iterations of an open-ended loop, so a quarter counts.
const workPerTexel = (job, pass) => Number(job.value(pass.work)) * (pass.open_ended ? job.allowance / 4 : 1);

export class Pacer {
  constructor(context) {
    // `load` is the share of a slice that has been drawn and not yet waited for.
    Object.assign(this, { context, paces: new Map(), load: 0 });
  }

  pace(pass) {
    return this.context.patient ? (this.paces.get(pass) ?? FIRST_WORK) : DRAW_WORK;
  }

  // The rows from `y` on that fit in one draw.
  band(job, pass, { width, height }, y) {
    return [
      0,
      y,
      width,
      Math.min(height - y, Math.ceil(this.pace(pass) / (workPerTexel(job, pass) * width + 1))),
    ];
  }

  *draw(job, pass, draw, checked) {
    const { context } = this;
    const start = performance.now();
    if (checked) drawChecked(context, draw);
    else context.draw(draw);
    const pace = this.pace(pass);
    const share = (workPerTexel(job, pass) * draw.rect[2] * draw.rect[3]) / pace;
    this.load += share;
    if (this.load < 0.5) return;
    this.load = 0;
    context.gl.flush();
    if (!context.patient) return;
    // Without fences the page's thread waits for the slice, which must therefore be brief.
    const wanted = context.webgl2 ? 24 : 6;
    if (context.webgl2) yield* context.idle();
    else context.verify();
    const factor = Math.min(wanted / (performance.now() - start), 2);
    if (share > 0.5) this.paces.set(pass, Math.min(Math.max(pace * factor, FIRST_WORK / 4), DRAW_WORK));
    yield;
  }
}
