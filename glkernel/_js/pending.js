// Launches whose draws have not been checked yet, and the faults that they turn out to hold.
//
// An array that may be spoilt has a `status`. Until that is `settled`, its `causes` are the statuses of
// the arrays that it was computed from. Afterwards it may have an `error`.

import { anyMayHaveFailed, firstFailure } from "./checks.js";
import { diagnose } from "./faults.js";
import { finishLater } from "./tasks.js";

// Unchecked launches keep their arrays alive, so there may be only so many.
const MOST_JOBS = 64;
const MOST_TEXELS = 2 ** 23;
// WebGL 1 has to block for a check, so it waits this many milliseconds, for one to serve several frames.
const DELAY = 50;

export const statusesOf = (arrays) =>
  arrays.flatMap((array) => array.parts ?? array).flatMap((array) => array.status ?? []);

export class Pending {
  constructor(runner) {
    Object.assign(this, { runner, jobs: [], told: new WeakSet(), cutShort: new WeakSet() });
  }

  *diagnose(job) {
    const error = yield* diagnose(this.runner, job);
    if (job.cutShort) this.cutShort.add(error);
    return error;
  }

  // The status for what `job` has drawn, if it needs one. With no job, one that stands for all of `causes`.
  *add(causes, job = { checks: [] }) {
    const { jobs } = this;
    causes = [...new Set(causes)].filter((cause) => !cause.settled || cause.error);
    const unchecked = job.checks.length || job.failed;
    if (!unchecked && causes.length < 2) return causes[0];
    const status = { causes };
    jobs.push({ ...job, status, arrays: unchecked ? job.arrays.map((array) => array.retain()) : [] });
    const texels = [...new Set(jobs.flatMap(({ arrays }) => arrays))].reduce(
      (sum, array) => sum + array.texels,
      0,
    );
    if (job.failed || jobs.length > MOST_JOBS || (jobs.length > 1 && texels > MOST_TEXELS))
      yield* this.settle([status]);
    else this.checkSoon();
    return status;
  }

  checkSoon() {
    const { session, context } = this.runner;
    const check = async () => {
      try {
        if (this.jobs.length && !context.broken) await finishLater(session, this.settle());
      } catch (error) {
        // A lost context has its own report, and `dispose` has checked what was left.
        if (!session.ended) session.report(error);
        return;
      }
      this.timer = null;
      if (this.jobs.length && !context.broken) this.checkSoon();
    };
    this.timer ??= setTimeout(check, context.webgl2 ? 0 : DELAY);
  }

  // There is one search at a time, which whoever needs it carries on.
  *settle(statuses = this.jobs.map((job) => job.status)) {
    while (statuses.some((status) => !status.settled)) {
      yield;
      let step;
      try {
        step = (this.search ??= this.settleAll([...this.jobs])).next();
      } finally {
        if (!step || step.done) this.search = null;
      }
      if (step.value) yield step.value;
    }
  }

  *settleAll(jobs) {
    const { context, session } = this.runner;
    const checks = jobs.flatMap((job) => job.checks);
    const suspect = checks.length && (yield* anyMayHaveFailed(context, checks));
    for (const job of jobs) {
      const { status } = job;
      let error = status.causes.find((cause) => cause.error)?.error;
      for (const draw of suspect && !error ? job.checks : [])
        job.failed ||= yield* firstFailure(context, draw);
      if (!error && job.failed) {
        error = job.error ?? (yield* this.diagnose(job));
        // One of the calls that are under way may yet throw it.
        Promise.allSettled(session.calls).then(() => this.tell(error));
      }
      Object.assign(status, { settled: true, causes: [], error });
      this.jobs.shift().arrays.forEach((array) => array.release());
    }
  }

  tell(error) {
    if (this.told.has(error)) return;
    this.told.add(error);
    this.runner.session.report(error);
  }

  *throwIfFailed(statuses) {
    yield* this.settle(statuses);
    const error = statuses.find((status) => status.error)?.error;
    if (!error) return;
    this.told.add(error);
    throw error;
  }
}
