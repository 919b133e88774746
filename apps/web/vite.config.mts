import { defineConfig } from 'vite';

export default defineConfig({
  build: {
    outDir: '../../dist/apps/web',
    emptyOutDir: true,
    // The content policy allows no data: URL.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 900,
    rolldownOptions: {
      // Protocol's schemas share files with its hashing, which the app never calls and the build drops.
      external: ['node:crypto', 'canonicalize'],
      treeshake: { moduleSideEffects: 'no-external' },
      // It marks components for server rendering, which this app has none of.
      onLog: (level, log, report) => (log.code === 'MODULE_LEVEL_DIRECTIVE' ? undefined : report(level, log)),
    },
  },
});
