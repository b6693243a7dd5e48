// Makes records of a plan's rows. _export/packing.py has the same orders.

const toSurface = ([dtype, float, lanes, shape, row_texels, texels, width, height, parts]) => ({
  dtype,
  encoding: { float: float > 0, lanes },
  shape,
  row_texels,
  texels,
  width,
  height,
  parts,
});

const toSite = ([kind, file, line, source, holds, message, driver_limit]) => ({
  kind,
  file,
  line,
  source,
  holds,
  message,
  driver_limit,
});

export function unpack(plan) {
  const allSites = plan.sites.map(toSite);
  // The positions of these are written as distances from the one before.
  let [program, fragment] = [0, 0];
  const toKernel = ([variants, diagnostic]) => ({
    variants: variants.map((distance) => (program += distance)),
    diagnostic: diagnostic && (program += diagnostic),
  });
  const toPass = ([
    vertex,
    samplers,
    targets,
    floats,
    ints,
    open_ended,
    has_checks,
    iterations,
    work,
    distance,
  ]) => ({
    vertex,
    samplers,
    targets,
    floats,
    ints,
    open_ended,
    has_checks,
    iterations,
    work,
    fragment: (fragment += distance),
  });
  const toProgram = ([max_iterations, surfaces, passes, requirements, results, assumes, tests, sites]) => ({
    max_iterations,
    surfaces: surfaces.map(toSurface),
    passes: passes.map(toPass),
    requirements: requirements.map(([value, site]) => [
      allSites[site].holds.replace("?", value),
      value,
      site,
    ]),
    results,
    assumes,
    tests,
    sites,
  });
  const toTest = ([title, labels, shape, fills, scalars, uses, required, results, bits], i) => ({
    title,
    labels,
    shape,
    fills,
    scalars,
    uses,
    required,
    results,
    bits,
    strides: plan.strides[i],
    values: plan.values[i],
  });
  return {
    ...plan,
    tiers: plan.tiers.map((tier) => ({ ...tier, kernels: tier.kernels.map(toKernel) })),
    programs: plan.programs.map(toProgram),
    sites: allSites,
    tests: plan.tests.map(toTest),
  };
}
