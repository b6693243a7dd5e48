// Minifies the runtime into this folder, for `gk.export`. The results are committed, so that neither
// installing nor exporting needs Node. Run `npm run bundle` after changing the sources.

import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

import { buildSync } from "esbuild";
import { minify } from "terser";

// Each file, and the name that it gives to a module as `gk_<name>`.
const PARTS = {
  module: "instantiate",
  pixels: "pixels",
  replay: "replay",
  resume: "resume",
  textures: "textures",
  wide: "wide",
  live: "live",
};

// WebGL's constants are shorter as numbers, and TypeScript's declarations list them all.
const declarations = readFileSync(
  createRequire(import.meta.url).resolve("typescript/lib/lib.dom.d.ts"),
  "utf8",
);
const webgl = declarations.match(/^interface WebGL2?RenderingContextBase \{[^]*?^\}/gm).join("");
const constants = new Map([...webgl.matchAll(/readonly (\w+): (0x\w+);/g)].map((found) => found.slice(1)));

const options = { ecma: 2020, module: true, compress: { passes: 3, pure_getters: true } };

const squeezeGlsl = (literal) => literal.replace(/\s*([;,(){}=<>*])\s*/g, "$1");

for (const [part, name] of Object.entries(PARTS)) {
  const { outputFiles } = buildSync({
    stdin: {
      contents: `import { ${name} } from "./${part}.js"; gk_${name} = ${name};`,
      resolveDir: fileURLToPath(new URL("..", import.meta.url)),
    },
    bundle: true,
    write: false,
  });
  const source = outputFiles[0].text
    .replace(/[`"][^`"]*void main\(\)[^`"]*[`"]/g, squeezeGlsl)
    .replace(/\b(?:\w+\.)?gl\.(\w+)/g, (all, key) => constants.get(key) ?? all);
  const { code } = await minify(source, options);
  save(`${part}.js`, `let gk_${name};${code}`);
}

function save(file, text) {
  const path = new URL(file, import.meta.url);
  if (!process.argv.includes("--check")) {
    writeFileSync(path, text + "\n");
  } else if (readFileSync(path, "utf8").replaceAll("\r\n", "\n") !== text + "\n") {
    console.error(`bundles/${file} is older than its sources. Run: npm run bundle`);
    process.exitCode = 1;
  }
}
