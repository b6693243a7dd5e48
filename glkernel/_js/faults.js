// Turns a failed draw into an error that names the file, the line, the thread and the value.

import { deviceError, failure } from "./errors.js";

// `Question` in _ir/target/program.py.
const [SITE, FIRST, SECOND, FLOAT, THREAD] = [0, 1, 2, 3, 4];

// A site's message, with `answer(name)` for each `{name}`. A literal brace is doubled.
export const fill = (message, answer) =>
  message.replace(/\{\{|\}\}|\{(\w+)\}/g, (found, name) => (name ? answer(name) : found[0]));

export function siteError({ kind, file, line, source }, text, thread) {
  const name = kind === "loop" ? "LoopLimitError" : "KernelError";
  const place = `File "${file}", line ${line}, thread (${thread.join(", ")})`;
  return failure(name, [text, `  ${place}`, `    ${source}`].join("\n"), { kind, file, line, thread });
}

// Runs the job's diagnostic program, whose fragments each answer a question about their first fault.
function* search(runner, job, pass, target, texels) {
  const { context, pacer } = runner;
  const { width, height } = target;
  const program = job.diagnostic;
  const draw = yield* runner.describe(job, pass, [target]);
  function* ask(rect, question, allowance = program.max_iterations) {
    yield* pacer.draw(job, pass, { ...draw, rect, control: [allowance, question] });
    return new Int32Array((yield* context.receive(target, rect)).buffer);
  }
  for (let y = 0, band; y < height; y += band[3]) {
    band = pacer.band(job, pass, target, y);
    const sites = (yield* ask(band, SITE, job.allowance)).subarray(0, texels - y * width);
    for (let i = 0; i < sites.length; i++) {
      // The band's loops had a small allowance, so this texel may only have been slow.
      const texel = sites[i] && [i % width, y + Math.floor(i / width), 1, 1];
      const site = texel && runner.plan.sites[program.sites[(yield* ask(texel, SITE))[0] - 1]];
      if (!site) continue;
      const answers = new Int32Array(THREAD + job.shape.length);
      for (let question = /\{\w/.test(site.message) ? FIRST : THREAD; question < answers.length; question++)
        answers.set(yield* ask(texel, question), question);
      const [first, second] = [answers[FIRST], answers[SECOND]];
      const float = +new Float32Array(answers.buffer)[FLOAT].toPrecision(8);
      const named = { first, second, float, wide: first * 65536 + second };
      job.cutShort = site.driver_limit;
      return siteError(
        site,
        fill(site.message, (name) => named[name]),
        [...answers.slice(THREAD)],
      );
    }
  }
}

// The error for a job that has failed. If a driver's limit on loops may be why, the job is `cutShort`.
export function* diagnose(runner, job) {
  const { context, storage } = runner;
  const { passes, surfaces } = job.diagnostic;
  for (const pass of passes) {
    const surface = surfaces[pass.targets[0]];
    const [width, height, texels] = job.numbers([surface.width, surface.height, surface.texels]);
    let target;
    try {
      target = storage.texture(width, height, false);
      const error = yield* search(runner, job, pass, target, texels);
      if (error) return error;
    } catch (error) {
      if (context.broken) throw error;
      return error;
    } finally {
      if (target) storage.recycle(target);
    }
  }
  job.cutShort = true;
  return deviceError("the device left part of a draw undone, though no thread failed");
}
