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
  arithmetic: "arithmetic",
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

// These properties get short names, the same in every part. See "The JavaScript runtime" in docs/architecture.md.
const privateNames = Object.values(JSON.parse(readFileSync(new URL("private_names.json", import.meta.url))))
  .join(" ")
  .split(" ");
const properties = { builtins: true, reserved: ["gl"], regex: new RegExp(`^(${privateNames.join("|")})$`) };
const nameCache = {};

const squeezeGlsl = (literal) => literal.replace(/\s*([;,(){}=<>*?:/+-])\s*/g, "$1");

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
  const quoted = part !== "live" && privateNames.find((key) => source.includes(`"${key}"`));
  if (quoted) throw new Error(`"${quoted}" is a string in ${part}.js, so take it out of private_names.json`);
  const { code } = await minify(source, {
    ecma: 2020,
    module: true,
    compress: { passes: 3, pure_getters: true },
    mangle: { properties: part !== "live" && properties },
    nameCache,
  });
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
