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
export function diagnose(runner, job) {
  const { context, storage } = runner;
  const program = job.diagnostic;
  for (const pass of program.passes) {
    const surface = program.surfaces[pass.targets[0]];
    const [width, height, texels] = job.numbers([surface.width, surface.height, surface.texels]);
    const target = storage.texture(width, height, false);
    const draw = runner.describe(job, pass, [target]);
    const ask = (rect, question, allowance = program.max_iterations, Type = Int32Array) => {
      context.draw({ ...draw, rect, control: [allowance, question] });
      const answers = new Type(context.read(target, rect).buffer);
      context.verify();
      return answers;
    };
    try {
      for (let y = 0, band; y < height; y += band[3]) {
        band = runner.band(job, pass, target, y);
        const sites = ask(band, SITE, job.allowance).subarray(0, texels - y * width);
        for (let i = 0; i < sites.length; i++) {
          // The band's loops had a small allowance, so this texel may only have been slow.
          const texel = sites[i] && [i % width, y + Math.floor(i / width), 1, 1];
          const site = texel && runner.plan.sites[program.sites[ask(texel, SITE)[0] - 1]];
          if (!site) continue;
          const answer = (name) => {
            if (name === "float") return +ask(texel, FLOAT, undefined, Float32Array)[0].toPrecision(8);
            if (name === "wide") return answer("first") * 65536 + answer("second");
            return ask(texel, name === "first" ? FIRST : SECOND)[0];
          };
          const thread = job.shape.map((_, axis) => ask(texel, THREAD + axis)[0]);
          return siteError(site, fill(site.message, answer), thread);
        }
      }
    } finally {
      storage.recycle(target);
    }
  }
  return deviceError("the device left part of a draw undone, though no thread failed");
}
