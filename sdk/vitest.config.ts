import { defineConfig } from "vitest/config";

// The timeout is long because these tests may share their CPU cores with the end-to-end tests.
export default defineConfig({ test: { testTimeout: 120_000, maxWorkers: 1, isolate: false } });
