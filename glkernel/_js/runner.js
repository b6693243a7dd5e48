// Launches the programs of a plan. _ir/target/program.py describes them.

import { selfTest } from "./answers.js";
import { ARRAY_TYPES, inParts, joinParts, product } from "./arrays.js";
import { drawChecked, findSentinels, firstFailure } from "./checks.js";
import { failure } from "./errors.js";
import { fill, siteError } from "./faults.js";
import { evaluate } from "./formula.js";
import { Pacer } from "./pacer.js";
import { Pending, statusesOf } from "./pending.js";
import { LOOP_TRIAL, loopBudget } from "./probe.js";
import { shaderText } from "./shader_text.js";

// Open-ended loops start with this many iterations, and get more once a thread proves to need them.
const FIRST_ALLOWANCE = 1024;
// No driver cuts this many iterations short.
const FEW_ITERATIONS = 256;

export class Runner {
  constructor(session, storage, tier) {
    const { context, plan } = session;
    Object.assign(this, { session, context, storage, plan, tier, shaders: new Map() });
    this.correct = new Map(); // Whether each variant that has been tested passed.
    this.pending = new Pending(this);
    this.pacer = new Pacer(context);
  }

  // The error that rules out this tier, if any. Each kernel's last variant takes any call, so it is the
  // one that has to be right. The last kernel finds whether the device lacks NaN or inf, and goes first.
  *test() {
    const generals = this.tier.kernels.map(({ variants }) => variants[variants.length - 1]);
    const tested = [...generals.entries()].reverse().filter(([, n]) => this.plan.programs[n].tests.length);
    // A browser may compile them side by side.
    for (const [, general] of tested) this.plan.programs[general].passes.forEach((pass) => this.shader(pass));
    for (const [index, general] of tested) {
      const error = yield* selfTest(this, index, general, true);
      if (error) return error;
      this.correct.set(general, true);
    }
  }

  // The first variant that suits the job and is `wanted`.
  // A tuned one is tested when a call first wants it, and passed over if it is wrong.
  *choose(index, job, wanted) {
    for (const variant of this.tier.kernels[index].variants) {
      const program = this.plan.programs[variant];
      if (!program.assumes.every(job.value) || (wanted && !(yield* wanted(program)))) continue;
      if (!this.correct.has(variant))
        this.correct.set(variant, !(yield* selfTest(this, index, variant, false)));
      if (this.correct.get(variant)) return program;
    }
  }

  newJob(index, arrays, scalars, shape) {
    const sizes = arrays.flatMap((array) => [...array.shape, array.texture.width, array.texture.height]);
    const inputs = [...[this.storage.maxSize, ...shape, ...sizes].map(BigInt), ...scalars];
    const value = evaluate(this.plan.formulas[index], inputs);
    const numbers = (expressions) => expressions.map(value).map(Number);
    return { shape, value, numbers, surfaces: [], checks: [] };
  }

  allocateSurfaces({ arrays, surfaces, numbers }, program) {
    for (const surface of program.surfaces) {
      const place = numbers([surface.row_texels, surface.width, surface.height]);
      surfaces.push(this.storage.allocate(surface.dtype, numbers(surface.shape), surface.encoding, place));
      arrays.push(surfaces[surfaces.length - 1]);
    }
  }

  checkRequirements({ value, shape }, program) {
    for (const [holds, found, number] of program.requirements) {
      if (value(holds)) continue;
      const site = this.plan.sites[number];
      const message = fill(site.message, () => value(found));
      const first = shape.map(() => 0);
      throw site.kind === "other" ? failure("LimitError", message) : siteError(site, message, first);
    }
  }

  // The inputs of a kernel's formula for its scalars. An integer or bool is a BigInt.
  inputs(index, scalars) {
    return scalars;
  }

  // Returns the results, each with one reference.
  // Those that are only `toRead` stay in their parts, since joining them here is faster than a draw.
  // One that is only `toPaint` may go straight to the canvas, and then has no texture.
  *launch(index, arrays, scalars, shape, { toRead, toPaint, waits } = {}) {
    const { session, pending } = this;
    const inputs = this.inputs(index, scalars);
    this.storage.admit(inputs.map(Number));
    const job = this.newJob(index, arrays, inputs, shape);
    const { surfaces } = job;
    const causes = statusesOf(arrays);
    const empty = !product(shape);
    job.arrays = arrays.map((array) => array.retain());
    try {
      const paints = toPaint && !empty && !causes.some((cause) => cause.error || (waits && !cause.settled));
      const painted = paints && (yield* session.textures.paintDirectly(this, index, job));
      if (painted) return [painted];

      const program = yield* this.choose(index, job);
      if (!empty) this.checkRequirements(job, program);
      job.diagnostic = this.plan.programs[this.tier.kernels[index].diagnostic];
      job.allowance = Math.min(program.allowance ?? FIRST_ALLOWANCE, program.max_iterations);
      this.allocateSurfaces(job, program);
      const parts = (surface) => toRead && program.surfaces[surface].parts;
      for (const pass of empty ? [] : program.passes)
        if (!job.failed && !parts(pass.targets[0])) yield* this.drawPass(job, program, pass);
      if (job.failed && this.budget < LOOP_TRIAL && session.resume) {
        const resumed = yield* session.resume(this, index, job, arrays, scalars, ARRAY_TYPES);
        if (resumed) return resumed;
      }
      const status = yield* pending.add(causes, job);
      for (const surface of surfaces) surface.status = status;
      const keep = (surface) => surfaces[surface].retain();
      return program.results.map((result) =>
        parts(result) ? inParts(parts(result).map(keep)) : keep(result),
      );
    } finally {
      job.arrays.forEach((array) => array.release());
    }
  }

  // Starts compiling, unless that has been done. `rewrite` makes another shader of the pass's.
  shader(pass, rewrite) {
    const { plan, shaders } = this;
    const key = `${pass.fragment} ${rewrite?.key}`;
    if (!shaders.has(key)) {
      const [vertex, fragment] = [pass.vertex, pass.fragment].map((index) => shaderText(plan, index, pass));
      shaders.set(key, this.context.link(vertex, rewrite?.(fragment) ?? fragment));
    }
    return shaders.get(key);
  }

  *describe(job, pass, targets, rewrite) {
    const vectors = (numbers) => [...numbers, 0, 0, 0].slice(0, (numbers.length + 3) & ~3);
    return {
      shader: yield* this.context.linked(this.shader(pass, rewrite)),
      samplers: pass.samplers.map((index, unit) => [`gk_s${unit}`, job.arrays[index].texture]),
      targets,
      floats: vectors(job.numbers(pass.floats)),
      ints: vectors(pass.ints.map((int) => Number(BigInt.asIntN(32, job.value(int))))),
    };
  }

  *wholeDraw(job, program, pass) {
    const targets = pass.targets.map((index) => job.surfaces[index].texture);
    const [texels] = job.numbers([program.surfaces[pass.targets[0]].texels]);
    return { ...(yield* this.describe(job, pass, targets)), texels, control: [program.max_iterations, 0] };
  }

  // Whether the pass has more iterations than the driver is known to allow. Neighbours may share a budget.
  *isLong(job, pass) {
    const iterations = pass.open_ended ? Infinity : Number(job.value(pass.iterations));
    if (iterations <= FEW_ITERATIONS) return false;
    this.budget ??= yield* loopBudget(this.context);
    return iterations * (this.budget < LOOP_TRIAL ? 4 : 1) > this.budget;
  }

  *mayFail(job, pass) {
    return pass.has_checks || (yield* this.isLong(job, pass));
  }

  *drawPass(job, program, pass) {
    const { context, pacer } = this;
    const most = program.max_iterations;
    const whole = yield* this.wholeDraw(job, program, pass);
    const [target] = whole.targets;
    const checked = yield* this.mayFail(job, pass);
    // A failure may only mean that a loop needs more time, and that must be known before the result is used.
    const urgent =
      checked && (((yield* this.isLong(job, pass)) && this.budget < LOOP_TRIAL) || pass.open_ended);
    if (checked && !urgent) job.checks.push(whole);
    for (let y = 0; y < target.height;) {
      const draw = { ...whole, rect: pacer.band(job, pass, target, y) };
      if (pass.open_ended) draw.control = [job.allowance, 0];
      yield* pacer.draw(job, pass, draw, checked);
      const texel = urgent && (yield* firstFailure(context, draw));
      if (!texel) {
        y += draw.rect[3];
        continue;
      }
      job.failed = !pass.open_ended || job.allowance === most;
      if (job.failed) return;
      // One texel alone soon shows whether its loop is long or endless.
      const alone = { ...whole, rect: texel };
      drawChecked(context, alone);
      job.failed = yield* firstFailure(context, alone);
      if (job.failed) return;
      job.allowance = Math.min(8 * job.allowance, most);
      program.allowance = 8 * FIRST_ALLOWANCE;
    }
  }

  // A result that is read anyway is searched here, which saves a draw.
  *download(array) {
    if (array.parts) {
      const parts = [];
      for (const part of array.parts) parts.push(yield* this.download(part));
      return yield* joinParts(parts);
    }
    const [elements, texels] = yield* this.storage.download(array);
    const clean = (draw) =>
      draw.targets[0] === array.texture && !findSentinels(array.texture, texels, draw.texels).length;
    // A search that is under way may have drawn over the sentinels.
    if (!this.context.patient && !this.pending.search)
      for (const job of this.pending.jobs) job.checks = job.checks.filter((draw) => !clean(draw));
    return elements;
  }

  // The elements of each array.
  *read(arrays) {
    const statuses = statusesOf(arrays);
    // A search redraws what it suspects, so it must not overlap a read of the same texels.
    if (this.context.patient) yield* this.pending.throwIfFailed(statuses);
    const all = [];
    for (const array of arrays) all.push(yield* this.download(array));
    yield* this.pending.throwIfFailed(statuses);
    return all;
  }
}
