// Runs one view: its clock, its states and its frames. live/_scene.py describes the module's pipelines.
//
// A `view` is what `LiveView._script` in live/_view.py writes. Each place where it is shown is a `figure`.

import { change, joinControl, leaveControl, shared } from "./shared.js";
import { closeStageIfIdle, openStage } from "./stage.js";

// An animation whose frames take longer has them computed in the background, as a still picture is.
const SLOW_FRAME_MS = 100;
// A fault is reported some frames late, so it may be for values that the reader has since left.
const LATE_FAULT_MS = 500;
// Each of those frames reports it, and on a slow device the last may do so this long after it has cleared.
const REPEATS_MS = 10000;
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
    Object.assign(this, { view, shape: view.shape, figures: new Set(), losses: [], isStale: true });
    // `tasks` are under way in the background. What they make is void if the `epoch` changes meanwhile.
    Object.assign(this, { tasks: 0, epoch: 0, frameMs: Infinity });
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
      this.setStates(null);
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
    this.setStates(null);
    this.interrupt();
    Object.assign(this, { fault: null, cleared: null, notice: null, losses: [] });
    change(this.clock, { time: 0 });
  }

  wake() {
    if (this.request || !this.isVisible || !(this.isStale || this.isRunning)) return;
    this.request = requestAnimationFrame((now) => {
      this.request = null;
      if (!this.isVisible || shared.stage?.lost) return;
      const mustWait = this.tasks || (!this.module && (shared.createdAt === now || this.mustNotBlock?.(now)));
      if (!mustWait) this.frame(now);
      this.wake();
    });
  }

  frame(now) {
    if (!this.module) shared.createdAt = now;
    const { clock, pointer } = this;
    const isQuick = this.isRunning && this.frameMs < SLOW_FRAME_MS;
    const advances = this.isAnimated && !clock.paused;
    if (advances) {
      clock.time += Math.max(now - (clock.tickedAt ?? now), 0) / 1000;
      // The first frame compiles, which is no part of the animation.
      clock.tickedAt = this.frameMs < Infinity ? now : null;
    }
    const numbers = this.numbers();
    // A tap between two frames counts as pressed for one, and so needs another.
    this.isStale = Boolean(pointer) && pointer.presses !== this.pressesSeen;
    this.pressesSeen = pointer?.presses;
    try {
      this.load();
      if (isQuick) this.drawNow(numbers);
      else this.lastFrame = this.inBackground(() => this.drawLater(numbers, advances));
    } catch (error) {
      this.fail(error);
    }
  }

  // Nothing waits for the device, so a fault comes to `failLate`.
  drawNow(numbers) {
    const { module, view } = this;
    const began = performance.now();
    this.setStates(this.step("launch", numbers));
    if (!view.scale && /float32|uint8/.test(view.dtype)) module.compute.draw(this.states, numbers);
    else this.shade(module.compute.launch(this.states, numbers));
    this.present(began);
  }

  // The picture and the states change only if the frame has no fault.
  async drawLater(numbers, advances) {
    const { module, epoch } = this;
    const began = performance.now();
    let states = this.states;
    const isNew = advances || !states;
    try {
      if (isNew) states = await this.step("launchAsync", numbers);
      const result = await module.compute.launchAsync(states, numbers);
      if (epoch !== this.epoch) return result.dispose();
      if (isNew) this.setStates(states);
      if (this.fault) this.cleared = { line: this.fault.line, at: performance.now() };
      this.fault = null;
      this.shade(result);
      this.present(began);
    } catch (error) {
      if (epoch === this.epoch) this.fail(error);
    } finally {
      if (isNew && states !== this.states) dispose(states);
    }
  }

  async inBackground(task) {
    this.tasks++;
    this.show();
    try {
      return await task();
    } finally {
      this.tasks--;
      this.show();
      this.wake();
      closeStageIfIdle();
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
    this.module = this.range = null;
    this.interrupt();
  }

  interrupt() {
    Object.assign(this, {
      epoch: this.epoch + 1,
      frameMs: Infinity,
      isStale: this.isStale || this.tasks > 0,
    });
  }

  setStates(states) {
    dispose(this.states);
    this.states = states;
  }

  loseArrays() {
    if (!this.module) return;
    if (this.view.states && this.states) {
      this.notice = "The browser reset its graphics, so this started again.";
      this.clock.time = 0;
    }
    this.setStates(null);
    this.interrupt();
    this.clock.tickedAt = null;
    const now = performance.now();
    if (this.isVisible) this.losses = [...this.losses.filter((time) => now - time < LOSSES_MS), now];
    this.isStale = this.losses.length < MOST_LOSSES;
    if (this.isStale) return this.show();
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

  // The next states, by the module's `method`.
  step(method, numbers) {
    const { module, states } = this;
    if (!this.view.states) return [];
    return states ? module.advance[method](states, numbers) : module.start[method]([], numbers);
  }

  // Paints a result on the stage, and frees it.
  shade(result) {
    const { module } = this;
    const arrays = [result];
    try {
      if (module.extremes) arrays.push(module.extremes.launch(result));
      module.shade.draw(...arrays);
      if (module.extremes) this.readRange(arrays.pop());
    } finally {
      dispose(arrays);
    }
  }

  present(began) {
    const { canvas } = this.module;
    this.shape = [canvas.height, canvas.width];
    for (const figure of this.figures) figure.paint(canvas);
    this.frameMs = performance.now() - began;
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

  // A lost context is the stage's business. After any other error, a change of the controls tries again.
  fail(error) {
    if (error.lost) this.isStale = true;
    else this.fault = error;
    this.clock.tickedAt = null;
    this.show();
  }

  failLate(error) {
    if (this.fault || error.lost) return;
    const { cleared } = this;
    const now = performance.now();
    // The next frame is then checked before it is shown, and fails if the fault is still there.
    this.interrupt();
    const isRepeat = error.line && error.line === cleared?.line && now - cleared.at < REPEATS_MS;
    if (!isRepeat) this.fail(error);
    this.isStale ||= isRepeat || now - this.movedAt < LATE_FAULT_MS;
    this.wake();
  }

  // The result for the controls as they are now, even out of sight.
  read() {
    return this.inBackground(async () => {
      await this.lastFrame;
      if (this.fault && !this.isStale) throw this.fault;
      this.load();
      const numbers = this.numbers();
      if (!this.states) this.states = this.step("launch", numbers);
      return this.module.compute.run(this.states, numbers);
    });
  }
}
