// Minifies the runtime into this folder, for `gk.export`. The results are committed, so that neither
// installing nor exporting needs Node. Run `npm run bundle` after changing the sources.

import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

import { buildSync } from "esbuild";
import { minify } from "terser";

// Each bundle's source, the export that it holds, and the property of a module's `gk` that it sets.
const part = (source, name = source, property = name) => ({ source, name, property });
const PARTS = {
  module: part("module", "instantiate"),
  arithmetic: part("arithmetic"),
  constants: part("constants"),
  pixels: part("pixels"),
  replay: part("replay"),
  resume: part("resume"),
  textures: part("textures"),
  texture_results: part("textures", "textureResults", "textures"),
  wide: part("wide"),
};

// WebGL's constants are shorter as numbers, and TypeScript's declarations list them all.
const declarations = readFileSync(
  createRequire(import.meta.url).resolve("typescript/lib/lib.dom.d.ts"),
  "utf8",
);
const webgl = declarations.match(/^interface WebGL2?RenderingContextBase \{[^]*?^\}/gm).join("");
const constants = new Map([...webgl.matchAll(/readonly (\w+): (0x\w+);/g)].map((found) => found.slice(1)));

// Takes out spaces and needless zeros, and gives each variable a capital letter.
function squeezeGlsl(literal) {
  const declared = /(?:\b(?:float|i?vec\d)|,) (?!gk_)([a-z]{2,})(?= =)/g;
  const names = [...new Set([...literal.matchAll(declared)].map((found) => found[1]))];
  return literal
    .replace(/\b[a-z]+\b/g, (word) =>
      names.includes(word) ? String.fromCharCode(65 + names.indexOf(word)) : word,
    )
    .replace(/\s*([;,(){}=<>*?:/+-])\s*/g, "$1")
    .replace(/(?<=\d\.)0\b|\b0(?=\.[1-9])/g, "");
}

// Terser would choose letters by their frequency in each bundle, and gzip would find less in common.
const LETTERS = "etrnsiaolcuhdfgpmybwxvkETASRIMNBLOPCDFGUWjqzHJKQVXYZ";
const shortName = (n) => "$".repeat(n / LETTERS.length) + LETTERS[n % LETTERS.length];

function bundle(source, name, target) {
  const { outputFiles } = buildSync({
    stdin: {
      contents: `import { ${name} } from "./${source}.js"; ${target} = ${name};`,
      resolveDir: fileURLToPath(new URL("..", import.meta.url)),
    },
    bundle: true,
    write: false,
  });
  return outputFiles[0].text
    .replace(/[`"][^`"]*void main\(\)[^`"]*[`"]/g, squeezeGlsl)
    .replace(/\bnew (?=(Type|Range)Error\()/g, "")
    .replace(/^(\s*(?:for \()?)(?:const|var) /gm, "$1let ")
    .replace(/\b(?:\w+\.)?gl\.(\w+)/g, (all, key) => constants.get(key) ?? all);
}

// The short name of each property in private_names.json, as terser's cache. The commonest get the shortest.
function mangledNames(text) {
  const listed = JSON.parse(readFileSync(new URL("private_names.json", import.meta.url)));
  const names = Object.values(listed).flatMap((line) => line.split(" "));
  const uses = (name) =>
    text.match(new RegExp(`\\.${name}\\b|\\b${name}:|[{,] ${name}(,| \\})`, "g"))?.length;
  for (const name of names) {
    const problem = text.includes(`"${name}"`) ? "is also a string" : !uses(name) && "is not used";
    if (problem) throw new Error(`${name} ${problem}, so take it out of private_names.json`);
  }
  names.sort((a, b) => uses(b) - uses(a));
  return Object.fromEntries(names.map((name, n) => ["$" + name, shortName(n)]));
}

async function minified(text, props = {}) {
  const regex = new RegExp(`^(${Object.keys(props).join("|").replaceAll("$", "")})$`);
  const { code } = await minify(text, {
    ecma: 2020,
    module: true,
    compress: { passes: 3, pure_getters: true },
    mangle: { properties: { builtins: true, regex }, nth_identifier: { get: shortName } },
    nameCache: { props: { props } },
  });
  return code;
}

const texts = Object.entries(PARTS).map(([file, { source, name, property }]) => [
  file,
  bundle(source, name, `gk.${property}`),
]);
const props = mangledNames(texts.map(([, text]) => text).join(""));
for (const [file, text] of texts) save(`${file}.js`, await minified(text, props));
save("live.js", `let gk_live;${await minified(bundle("live", "live", "gk_live"))}`);

function save(file, text) {
  const path = new URL(file, import.meta.url);
  if (!process.argv.includes("--check")) {
    writeFileSync(path, text + "\n");
  } else if (readFileSync(path, "utf8").replaceAll("\r\n", "\n") !== text + "\n") {
    console.error(`bundles/${file} is older than its sources. Run: npm run bundle`);
    process.exitCode = 1;
  }
}
