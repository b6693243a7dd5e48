"""Exported modules beside gpu.js in WebGL 1 mode, in one headless Chromium.

    python benchmarks/browser.py

A time runs from typed arrays in to typed arrays out, so uploads and readback count. Both results are
compared with numpy first. gpu.js is fetched with npm on the first run, into build/.
"""

import statistics
import subprocess
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from timing import Time, table
from workloads.arrays import matmul, saxpy
from workloads.rendering import mandelbrot

import glkernel as gk
from glkernel._runtime.browser.chromium import shared_chromium

GPU_JS = "2.24.1"
BUILD = Path(__file__).parent.parent / "build"
RUNS = 9
PATIENCE_MS = 5000
SAMPLES = 20_000

# The peer's kernels are as its manual writes them, with fixed sizes and loop bounds, which is its fastest.
# `optimizeFloatMemory` is on where it gains. `precision: "unsigned"` and flat inputs gain nothing.
# `setup` gives two functions to time. The inputs come from a formula, so that numpy can make them too.
SCRIPT = """async ({ module, setup, runs, patience, positions }) => {
  const create = (await import(URL.createObjectURL(new Blob([module], { type: "text/javascript" })))).default;
  const noise = (size, seed) => new Float32Array(size).map((_, i) => ((i * 7919 + seed) % 10007) / 10007);
  const rows = (data, n) => Array.from({ length: n }, (_, y) => data.subarray(y * n, (y + 1) * n));
  const gpu = new (GPU.GPU ?? GPU)({ mode: "webgl" }), kernel = create();
  const contenders = new Function("gpu", "kernel", "noise", "rows", setup)(gpu, kernel, noise, rows);
  const results = contenders.map((run) => {
    const result = run();
    const width = result[0].length;
    const picked = positions.map((i) => (width ? result[Math.floor(i / width)][i % width] : result[i]));
    return (run(), { picked, times: [] });
  });
  for (let i = 0; i < runs; i++) {
    for (const [index, run] of contenders.entries()) {
      const { times } = results[index];
      if (times.length > 2 && times.reduce((a, b) => a + b) > patience) continue;
      await new Promise((resolve) => setTimeout(resolve, 20));
      const start = performance.now();
      run();
      times.push(performance.now() - start);
    }
  }
  return results;
}"""


def noise(size, seed):
    return ((np.arange(size) * 7919 + seed) % 10007 / 10007).astype(np.float32)


def saxpy_case(n=1 << 22):
    a, b = noise(n, 1), noise(n, 2)
    setup = f"""
      const n = {n}, a = noise(n, 1), b = noise(n, 2);
      const peer = gpu.createKernel(function (alpha, a, b) {{
        return alpha * a[this.thread.x] + b[this.thread.x];
      }}, {{ output: [n], precision: "single", optimizeFloatMemory: true }});
      return [() => kernel(2.5, a, b, {{ shape: n }}).data, () => peer(2.5, a, b)];"""
    return "saxpy, 4M", saxpy, (2.5, a[:3], b[:3]), 3, setup, 2.5 * a + b, 0


def matmul_case(n=512):
    a, b = (noise(n * n, seed).reshape(n, n) for seed in (1, 2))
    setup = f"""
      const n = {n}, shape = [n, n], a = noise(n * n, 1), b = noise(n * n, 2);
      const peer = gpu.createKernel(function (a, b) {{
        let total = 0;
        for (let k = 0; k < {n}; k++) total += a[this.thread.y][k] * b[k][this.thread.x];
        return total;
      }}, {{ output: shape, precision: "single" }});
      const [left, right] = [rows(a, n), rows(b, n)];
      const ours = () => kernel({{ data: a, shape }}, {{ data: b, shape }}, {{ shape }}).data;
      return [ours, () => peer(left, right)];"""
    return f"matmul, {n}", matmul, (a[:3, :3], b[:3, :3]), (3, 3), setup, a.astype(float) @ b, 0


def mandelbrot_case(n=1024, limit=256):
    y, x = np.mgrid[:n, :n] * (3 / n)
    c = ((x - 2) + 1j * (y - 1.5)).astype(np.complex64).ravel()
    counts, live, z = np.zeros(n * n), np.arange(n * n), np.zeros_like(c)
    for _ in range(limit):
        near = z.real**2 + z.imag**2 <= 4
        live, z = live[near], z[near]
        z = z * z + c[live]
        counts[live] += 1
    setup = f"""
      const n = {n}, shape = [n, n];
      const peer = gpu.createKernel(function (step) {{
        const cr = this.thread.x * step - 2.0, ci = this.thread.y * step - 1.5;
        let zr = 0.0, zi = 0.0, count = 0;
        for (let i = 0; i < {limit}; i++) {{
          if (zr * zr + zi * zi > 4.0) break;
          const next = zr * zr - zi * zi + cr;
          zi = 2.0 * zr * zi + ci;
          zr = next;
          count++;
        }}
        return count;
      }}, {{ output: shape, precision: "single", optimizeFloatMemory: true }});
      return [() => kernel(3 / n, {limit}, {{ shape }}).data, () => peer(3 / n)];"""
    # Near the set's edge, one rounding changes the count.
    return f"Mandelbrot, {n}²", mandelbrot, (3 / n, limit), (3, 3), setup, counts, 0.005


def peer_source():
    archive = BUILD / f"gpu.js-{GPU_JS}.tgz"
    if not archive.exists():
        BUILD.mkdir(exist_ok=True)
        command = ["npm", "pack", "--silent", "--ignore-scripts", f"gpu.js@{GPU_JS}"]
        subprocess.run(command, cwd=BUILD, check=True, stdout=subprocess.DEVNULL)
    with tarfile.open(archive) as package:
        return package.extractfile("package/dist/gpu-browser.min.js").read().decode()


def measure(case):
    name, kernel, examples, shape, setup, expected, stray_share = case()
    with tempfile.TemporaryDirectory() as folder:
        gk.export(kernel, Path(folder, "kernel.js"), *examples, shape=shape)
        module = Path(folder, "kernel.js").read_text()
    positions = np.linspace(0, expected.size - 1, SAMPLES).astype(int)
    chromium = shared_chromium()
    page = chromium.run(chromium.browser.new_page())
    try:
        chromium.run(page.add_script_tag(content=peer_source()))
        job = {
            "module": module,
            "setup": setup,
            "runs": RUNS,
            "patience": PATIENCE_MS,
            "positions": positions.tolist(),
        }
        results = chromium.run(page.evaluate(SCRIPT, job))
    finally:
        chromium.run(page.context.close())
    row = {"workload": name}
    for contender, result in zip(("glkernel", "gpujs"), results, strict=True):
        wrong = ~np.isclose(result["picked"], expected.ravel()[positions], rtol=1e-4, atol=1e-6)
        if wrong.mean() > stray_share:
            raise AssertionError(f"{name}: {wrong.mean():.2%} of {contender}'s results differ from numpy's")
        low, median, high = statistics.quantiles(result["times"], method="inclusive")
        row[contender] = Time(median / 1e3, (high - low) / median)
    return row | {"speedup": row["gpujs"].median / row["glkernel"].median}


def run(_options=None):
    """One row for each workload: a `Time` for `glkernel` and `gpujs`, and `speedup`."""
    return [measure(case) for case in (saxpy_case, matmul_case, mandelbrot_case)]


def report(rows):
    lines = [
        [row["workload"], Time(*row["glkernel"]), Time(*row["gpujs"]), f"{row['speedup']:.1f}×"]
        for row in rows
    ]
    mean = statistics.geometric_mean(row["speedup"] for row in rows)
    header = ["In Chromium, with transfers", "Exported module, ms", f"gpu.js {GPU_JS}, ms", "Speed-up"]
    return table(header, [*lines, ["Geometric mean", None, None, f"{mean:.1f}×"]])


if __name__ == "__main__":
    print(report(run()))
