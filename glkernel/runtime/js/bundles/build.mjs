// Minifies the runtime into this folder, for `gk.export`. The results are committed, so that neither
// installing nor exporting needs Node. Run `npm run bundle` after changing the sources.

import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

import { buildSync } from "esbuild";

const PARTS = { module: "instantiate", pixels: "pixels", replay: "replay" };

for (const [part, name] of Object.entries(PARTS)) {
  const { outputFiles } = buildSync({
    stdin: {
      contents: `import { ${name} } from "./${part}.js"; gk_${name} = ${name};`,
      resolveDir: fileURLToPath(new URL("..", import.meta.url)),
    },
    banner: { js: `let gk_${name};` },
    bundle: true,
    minify: true,
    target: "es2021",
    write: false,
  });
  const path = new URL(`${part}.js`, import.meta.url);
  if (!process.argv.includes("--check")) {
    writeFileSync(path, outputFiles[0].text);
  } else if (readFileSync(path, "utf8").replaceAll("\r\n", "\n") !== outputFiles[0].text) {
    console.error(`bundles/${part}.js is older than its sources. Run: npm run bundle`);
    process.exitCode = 1;
  }
}
