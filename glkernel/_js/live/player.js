// Runs one view: its clock, its states and its frames. live/_scene.py describes the module's pipelines.
//
// A `view` is what `LiveView._script` in live/_view.py writes. Each place where it is shown is a `figure`.

import { change, joinControl, leaveControl, shared } from "./shared.js";
import { closeStageIfIdle, openStage } from "./stage.js";

// After a frame that blocks for longer, the page gets half as long again to itself.
const SLOW_FRAME_MS = 50;
// A fault is reported some frames late, so it may be for values that the reader has since left.
const LATE_FAULT_MS = 500;
// A view that keeps losing the context is probably the cause.
const MOST_LOSSES = 3;
const LOSSES_MS = 20000;

const dispose = (arrays) => arrays?.forEach((array) => array.dispose?.());

export class Player {
  static of(view) {
    if (!shared.players.has(view.id)) shared.players.set(view.id, new Player(view));
    return shared.players.get(view.id);
  }

  constructor(view) {
    Object.assign(this, { view, shape: view.shape, figures: new Set(), losses: [], reads: 0, isStale: true });
    this.listener = (control) => this.onChange(control);
    const join = (id, initial) => joinControl(id, initial, this.listener);
    const clockId = view.controls.find(({ kind }) => kind === "clock")?.id;
    this.isAnimated = Boolean(clockId || view.states);
    this.clock = join(clockId ?? view.id, { kind: "clock", time: 0, paused: false, tickedAt: null });
    const pointerId = view.controls.find(({ kind }) => kind === "pointer")?.id;
    // `y` and `x` are fractions of the picture.
    this.pointer = pointerId && join(pointerId, { kind: "pointer", y: 0.5, x: 0.5, down: false, presses: 0 });
    this.pressesSeen = this.pointer?.presses;
    this.controls = view.controls.map((one) => this[one.kind] ?? join(one.id, { ...one, revision: -1 }));
    this.onVisibility = () => (this.clock.tickedAt = null);
    document.addEventListener("visibilitychange", this.onVisibility);
  }

  get isVisible() {
    return [...this.figures].some((figure) => figure.isVisible);
  }

  get isRunning() {
    return this.isAnimated && !this.clock.paused && !this.fault;
  }

  add(figure) {
    this.figures.add(figure);
    this.show();
  }

  remove(figure) {
    this.figures.delete(figure);
    if (!this.figures.size) {
      cancelAnimationFrame(this.request);
      this.dropStates();
      this.unload();
      for (const control of new Set([this.clock, ...this.controls])) leaveControl(control, this.listener);
      document.removeEventListener("visibilitychange", this.onVisibility);
      shared.players.delete(this.view.id);
    }
    closeStageIfIdle();
  }

  // A figure has come into sight, or has left it.
  onSight() {
    this.clock.tickedAt = null;
    if (this.isVisible && !this.fault) this.isStale = true;
    this.wake();
    closeStageIfIdle();
  }

  onChange(control) {
    if (control === this.clock) control.tickedAt = null;
    else this.movedAt = performance.now();
    this.isStale = true;
    this.show();
    this.wake();
  }

  show() {
    for (const figure of this.figures) figure.update();
  }

  restart() {
    this.dropStates();
    Object.assign(this, { fault: null, notice: null, losses: [] });
    change(this.clock, { time: 0 });
  }

  wake() {
    if (this.request || !this.isVisible || !(this.isStale || this.isRunning)) return;
    this.request = requestAnimationFrame((now) => {
      this.request = null;
      if (!this.isVisible || shared.stage?.lost) return;
      const mustWait = this.reads || now < this.restUntil || (!this.module && shared.createdAt === now);
      if (!mustWait) this.frame(now);
      this.wake();
    });
  }

  frame(now) {
    if (this.fault) return this.retry();
    if (!this.module) shared.createdAt = now;
    const { clock, isRunning, pointer } = this;
    try {
      this.load();
      const began = performance.now();
      if (isRunning) {
        clock.time += Math.max(now - (clock.tickedAt ?? now), 0) / 1000;
        // The first frame compiles, which is no part of the animation.
        clock.tickedAt = this.hasDrawn ? now : null;
      }
      const numbers = this.numbers();
      // A tap between two frames counts as pressed for one, and so needs another.
      this.isStale = Boolean(pointer) && pointer.presses !== this.pressesSeen;
      this.pressesSeen = pointer?.presses;
      if (isRunning || !this.states) this.step(numbers);
      this.draw(numbers);
      const spent = performance.now() - began;
      if (spent > SLOW_FRAME_MS && this.hasDrawn) this.restUntil = began + 1.5 * spent;
      this.hasDrawn = true;
    } catch (error) {
      this.fail(error);
    }
  }

  load() {
    if (this.module) return;
    const stage = openStage();
    this.module = this.view.create(stage.canvas, { onerror: (error) => this.failLate(error) });
    stage.gl = this.module.gl;
  }

  // The states wait on the host for the next `load`.
  unload() {
    try {
      this.states &&= this.states.map((state) => state.read?.() ?? state);
    } catch (error) {
      this.states = null;
      this.fail(error);
    }
    this.module?.dispose();
    this.module = this.hasDrawn = this.range = null;
  }

  dropStates() {
    dispose(this.states);
    this.states = null;
  }

  loseArrays() {
    if (!this.module) return;
    if (this.view.states && this.states) {
      this.notice = "The browser reset its graphics, so this started again.";
      this.clock.time = 0;
    }
    this.dropStates();
    this.hasDrawn = this.clock.tickedAt = null;
    this.isStale = true;
    const now = performance.now();
    if (this.isVisible) this.losses = [...this.losses.filter((time) => now - time < LOSSES_MS), now];
    if (this.losses.length < MOST_LOSSES) return this.show();
    const message = "the browser keeps resetting its graphics. A frame may be too much work for this device";
    this.fail({ name: "DeviceError", message });
  }

  numbers() {
    const index = (fraction, size) => Math.min(Math.floor(fraction * size), size - 1);
    return this.controls.map((control) => {
      if (control.kind !== "pointer") return [control.kind === "clock" ? control.time : control.value];
      const pressed = control.down || control.presses !== this.pressesSeen;
      return [index(control.y, this.shape[0]), index(control.x, this.shape[1]), pressed];
    });
  }

  step(numbers) {
    const { module, states } = this;
    if (!this.view.states) this.states = [];
    else this.states = states ? module.advance.launch(states, numbers) : module.start.launch([], numbers);
    dispose(states);
  }

  draw(numbers) {
    const { module, states } = this;
    if (!this.view.scale) module.compute.draw(states, numbers);
    else {
      const arrays = [module.compute.launch(states, numbers)];
      try {
        if (module.extremes) arrays.push(module.extremes.launch(arrays[0]));
        module.shade.draw(...arrays);
        if (module.extremes) this.readRange(arrays.pop());
      } finally {
        dispose(arrays);
      }
    }
    this.shape = [module.canvas.height, module.canvas.width];
    for (const figure of this.figures) if (figure.isVisible) figure.paint(module.canvas);
  }

  // The picture takes its range from the device, so only the scale's labels wait for this.
  async readRange(handle) {
    const isReading = Boolean(this.range);
    const range = (this.range ??= {});
    range.next?.dispose();
    range.next = handle;
    while (!isReading && range.next && range === this.range) {
      const extremes = range.next;
      range.next = null;
      try {
        const { data, shape } = await extremes.readAsync();
        const [low, high, hasNaN, hasInf] = [data[0], ...[1, 2, 3].map((row) => data[row * shape[1] + 1])];
        this.scale = { low, high, hasNaN, hasInf };
        this.show();
      } catch (error) {
        if (range === this.range) this.failLate(error);
      } finally {
        extremes.dispose();
      }
    }
    if (!isReading && range === this.range) this.range = null;
  }

  // A lost context is the stage's business.
  fail(error) {
    this.isStale = Boolean(error.lost);
    if (!error.lost) this.fault = error;
    this.clock.tickedAt = null;
    this.show();
  }

  failLate(error) {
    if (this.fault || error.lost) return;
    const mayBePast = !this.isRunning || performance.now() - this.movedAt < LATE_FAULT_MS;
    this.fail(error);
    this.isStale = mayBePast;
    this.wake();
  }

  // After a fault, frames start again only once the current values are known to work.
  async retry() {
    this.isStale = false;
    try {
      if (this.states) await this.compute();
      Object.assign(this, { fault: null, isStale: true });
    } catch (error) {
      if (!error.lost && this.fault) this.fault = error;
    }
    this.show();
    this.wake();
  }

  // No frame replaces the states meanwhile.
  async compute() {
    this.reads++;
    try {
      this.load();
      const numbers = this.numbers();
      if (!this.states) this.step(numbers);
      return await this.module.compute.run(this.states, numbers);
    } finally {
      this.reads--;
      closeStageIfIdle();
    }
  }

  // The result for the controls as they are now, even out of sight.
  async read() {
    if (this.fault && !this.isStale) throw this.fault;
    return this.compute();
  }
}
