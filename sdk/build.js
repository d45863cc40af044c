// Writes the bundles that ingest serves to dist/ or, with --npm, the npm package's modules to lib/.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { build } from "esbuild";

const commonOptions = { bundle: true, target: "es2022", format: "esm", logLevel: "warning" };

// The properties that minification shortens in footfall.js, to keep it within its size limit. List only a name that
// never leaves that bundle: none that a plugin, a browser API, the public API, the config or stored JSON uses.
const privateProperties = `attachPlugin bus client createEvent dispatchLater extendSession flushOnExit getConfig getPage
  hasConsent isRecording loadPlugin markReset onImport onReset onStorageChange policy queue record recordPageView
  resetVisitor setConfig started sync whenConfigured whenRecording`.split(/\s+/);

if (process.argv.includes("--npm")) {
  rmSync("lib", { recursive: true, force: true });
  await build({ ...commonOptions, entryPoints: ["src/index.ts"], outdir: "lib", splitting: true });
} else {
  const bundleOptions = { ...commonOptions, outdir: "dist", minify: true };
  // Each src/NAME/main.ts is a plugin, which loads on demand.
  const pluginNames = readdirSync("src").filter((name) => existsSync(`src/${name}/main.ts`));
  rmSync("dist", { recursive: true, force: true });
  await build({
    ...bundleOptions,
    entryPoints: { footfall: "src/script.ts" },
    format: "iife",
    mangleProps: new RegExp(`^(${privateProperties.join("|")})$`),
  });
  await build({
    ...bundleOptions,
    entryPoints: pluginNames.map((name) => ({ in: `src/${name}/main.ts`, out: `footfall-${name}` })),
  });
}
