const transform = {
  '\\.[jt]s$': [
    '@swc/jest',
    { jsc: { parser: { syntax: 'typescript' }, target: 'es2023' }, module: { type: 'commonjs' } },
  ],
};

const project = (name, options) => ({
  displayName: name,
  testMatch: [`<rootDir>/test/${name}/**/*.test.ts`],
  testEnvironment: '<rootDir>/test/support/concurrent-environment.js',
  modulePathIgnorePatterns: ['<rootDir>/dist/', '<rootDir>/.z29c/'],
  transform,
  // That package is ESM only, which Node can require and jest cannot.
  transformIgnorePatterns: ['/node_modules/(?!@exodus/bytes/)', '/dist/'],
  ...options,
});

const withTemporal = {
  globalSetup: '<rootDir>/test/support/start-temporal.ts',
  globalTeardown: '<rootDir>/test/support/stop-temporal.ts',
};

module.exports = {
  // With more tests at once on two cores, activities miss their heartbeats and deliveries read as blocked.
  maxWorkers: 2,
  maxConcurrency: 4,
  // A file that loads Temporal's SDK leaves AsyncLocalStorages behind, each of which slows every promise on Node 20.
  // Such a file also leaves this much heap, so the next one gets a new process.
  workerIdleMemoryLimit: '100MB',
  // This only ends a test that hangs.
  testTimeout: 300_000,
  projects: [
    project('unit'),
    project('package'),
    project('fuzz'),
    ...['core', 'integration', 'browser', 'servers', 'load'].map((name) => project(name, withTemporal)),
  ],
};
