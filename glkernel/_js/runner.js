// Launches the programs of a plan. _ir/target/program.py describes them.

import { selfTest } from "./answers.js";
import { inParts, joinParts, product } from "./arrays.js";
import { anyMayHaveFailed, drawChecked, firstFailure, findSentinels } from "./checks.js";
import { failure } from "./errors.js";
import { diagnose, fill, siteError } from "./faults.js";
import { evaluate } from "./formula.js";

// Operations in one draw. Longer ones freeze the screen, until the system resets the GPU.
const DRAW_WORK = 2 ** 32;
// Open-ended loops start with this many iterations, and get more once a thread proves to need them.
const FIRST_ALLOWANCE = 1024;
// Unchecked launches keep their arrays alive, so there may be only so many.
const PENDING_JOBS = 32;
const PENDING_TEXELS = 2 ** 23;

export class Runner {
  constructor(context, storage, plan, tier) {
    Object.assign(this, { context, storage, plan, tier, shaders: new Map(), pending: [] });
    this.correct = new Map(); // Whether each variant that has been tested passed.
  }

  // The error that rules out this tier, if any. Each kernel's last variant takes any call, so it is the
  // one that has to be right. The last kernel finds whether the device lacks NaN or inf, and goes first.
  test() {
    for (const [index, { variants }] of [...this.tier.kernels.entries()].reverse()) {
      const general = variants[variants.length - 1];
      const error = selfTest(this, index, general, true);
      if (error) return error;
      this.correct.set(general, true);
    }
  }

  // A tuned variant is tested when a call first wants it, and passed over if it is wrong.
  isCorrect(index, variant) {
    if (!this.correct.has(variant)) this.correct.set(variant, !selfTest(this, index, variant, false));
    return this.correct.get(variant);
  }

  newJob(index, arrays, scalars, shape) {
    const sizes = arrays.flatMap((array) => [...array.shape, array.texture.width, array.texture.height]);
    const inputs = [...[this.storage.maxSize, ...shape, ...sizes].map(BigInt), ...scalars];
    const values = evaluate(this.plan.formulas[index], inputs);
    const numbers = (slots) => slots.map((slot) => Number(values[slot]));
    return { shape, values, numbers, surfaces: [], checks: [] };
  }

  allocateSurfaces({ arrays, surfaces, numbers }, program) {
    for (const surface of program.surfaces) {
      const place = numbers([surface.row_texels, surface.width, surface.height]);
      surfaces.push(this.storage.allocate(surface.dtype, numbers(surface.shape), surface.encoding, place));
      arrays.push(surfaces[surfaces.length - 1]);
    }
  }

  // Returns the results, each with one reference. An integer or bool scalar is a BigInt.
  // Results that are only `toRead` stay in their parts, since joining them here is faster than a draw.
  launch(index, arrays, scalars, shape, toRead) {
    const { variants, diagnostic } = this.tier.kernels[index];
    const { programs } = this.plan;
    this.storage.admit(scalars.map(Number));
    const job = this.newJob(index, arrays, scalars, shape);
    const { values, surfaces } = job;
    const suits = (variant) => programs[variant].assumes.every((slot) => values[slot]);
    const program = programs[variants.find((variant) => suits(variant) && this.isCorrect(index, variant))];
    const empty = !product(shape);
    for (const [holds, value, number] of empty ? [] : program.requirements) {
      if (values[holds]) continue;
      const site = this.plan.sites[number];
      const message = fill(site.message, () => values[value]);
      throw site.kind === "other"
        ? failure("LimitError", message)
        : siteError(
            site,
            message,
            shape.map(() => 0),
          );
    }

    job.diagnostic = programs[diagnostic];
    job.allowance = Math.min(program.allowance ?? FIRST_ALLOWANCE, program.max_iterations);
    job.arrays = arrays.map((array) => array.retain());
    try {
      this.allocateSurfaces(job, program);
      const parts = (surface) => toRead && program.surfaces[surface].parts;
      for (const pass of empty ? [] : program.passes)
        if (!job.failed && !parts(pass.targets[0])) this.drawPass(job, program, pass);
      this.enqueue(job);
      const keep = (surface) => surfaces[surface].retain();
      return program.results.map((result) =>
        parts(result) ? inParts(parts(result).map(keep)) : keep(result),
      );
    } finally {
      job.arrays.forEach((array) => array.release());
    }
  }

  describe(job, pass, targets) {
    const { plan, shaders } = this;
    if (!shaders.has(pass.fragment)) {
      const text = (index) => plan.shaders[index].map((piece) => plan.pieces[piece]).join("");
      shaders.set(pass.fragment, this.context.shader(text(pass.vertex), text(pass.fragment)));
    }
    const vectors = (numbers) => [...numbers, 0, 0, 0].slice(0, (numbers.length + 3) & ~3);
    return {
      shader: shaders.get(pass.fragment),
      samplers: pass.samplers.map(([name, index]) => [name, job.arrays[index].texture]),
      targets,
      floats: vectors(job.numbers(pass.floats)),
      ints: vectors(pass.ints.map((slot) => Number(BigInt.asIntN(32, job.values[slot])))),
    };
  }

  // The rows from `y` on that fit in one draw. Few threads use all their iterations, so a quarter counts.
  band(job, pass, { width, height }, y) {
    const work = job.numbers([pass.work])[0] * (pass.open_ended ? job.allowance / 4 : 1);
    return [0, y, width, Math.min(height - y, Math.ceil(DRAW_WORK / (work * width + 1)))];
  }

  wholeDraw(job, program, pass) {
    const targets = pass.targets.map((index) => job.surfaces[index].texture);
    const [texels] = job.numbers([program.surfaces[pass.targets[0]].texels]);
    return { ...this.describe(job, pass, targets), texels, control: [program.max_iterations, 0] };
  }

  drawPass(job, program, pass) {
    const { context } = this;
    const most = program.max_iterations;
    const whole = this.wholeDraw(job, program, pass);
    const { targets } = whole;
    if (pass.can_fail && !pass.open_ended) job.checks.push(whole);
    for (let y = 0; y < targets[0].height;) {
      const draw = { ...whole, rect: this.band(job, pass, targets[0], y) };
      if (pass.open_ended) draw.control = [job.allowance, 0];
      if (pass.can_fail || pass.open_ended) drawChecked(context, draw);
      else context.draw(draw);
      context.gl.flush();
      const texel = pass.open_ended && firstFailure(context, draw);
      if (!texel) {
        y += draw.rect[3];
        continue;
      }
      // One texel alone soon shows whether its loop is long or endless.
      const alone = { ...whole, rect: texel };
      drawChecked(context, alone);
      job.failed = job.allowance === most || firstFailure(context, alone);
      if (job.failed) return;
      job.allowance = Math.min(8 * job.allowance, most);
      program.allowance = 8 * FIRST_ALLOWANCE;
    }
  }

  // A job waits if its own draws are unchecked, or if an earlier one may have spoilt its inputs.
  enqueue(job) {
    const { pending } = this;
    job.arrays.forEach((array) => array.retain());
    const texels = (all) => all.arrays.reduce((sum, array) => sum + array.texels, 0);
    const settled = !pending.length && !job.checks.length;
    pending.push(job);
    const total = pending.reduce((sum, waiting) => sum + texels(waiting), 0);
    if (settled || pending.length > PENDING_JOBS || (pending.length > 1 && total > PENDING_TEXELS))
      this.settle();
  }

  // Checks every waiting job, and gives `error` to each array that a failed thread has spoilt.
  // The first such error also stays in `fault`.
  settle() {
    const { context, pending } = this;
    const checks = pending.flatMap((job) => job.checks);
    const suspect = checks.length && anyMayHaveFailed(context, checks);
    while (pending.length) {
      const [job] = pending;
      const failed = () => job.failed || (suspect && job.checks.some((draw) => firstFailure(context, draw)));
      const error = job.arrays.find((array) => array.error)?.error ?? (failed() && diagnose(this, job));
      for (const surface of job.surfaces) surface.error = error;
      this.fault ||= error;
      pending.shift().arrays.forEach((array) => array.release());
    }
  }

  // The elements of each array. A result that is read anyway is searched here, which saves a draw.
  read(arrays) {
    const download = (array) => {
      if (array.parts) return joinParts(array.parts.map(download));
      const [elements, texels] = this.storage.download(array);
      const clean = (draw) =>
        draw.targets[0] === array.texture && !findSentinels(array.texture, texels, draw.texels).length;
      for (const job of this.pending) job.checks = job.checks.filter((draw) => !clean(draw));
      return elements;
    };
    const all = arrays.map(download);
    this.throwIfFailed(arrays.flatMap((array) => array.parts ?? array));
    return all;
  }

  throwIfFailed(arrays) {
    this.settle();
    for (const array of arrays) if (array.error) throw array.error;
  }
}
