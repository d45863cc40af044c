import { defineConfig } from "vitest/config";

// The tests cover pure logic, and share one worker to start quickly. The end-to-end tests cover rendering.
export default defineConfig({ test: { maxWorkers: 1, isolate: false } });
