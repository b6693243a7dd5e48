import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".venv/", "build/", "dist/", "**/out/", "glkernel/_js/bundles/*.js"] },
  js.configs.recommended,
  {
    // ES2021 is what the manual promises of exported modules.
    languageOptions: { ecmaVersion: 2021, globals: globals.browser },
    rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" },
  },
  { files: ["**/*.mjs"], languageOptions: { ecmaVersion: "latest", globals: globals.node } },
];
