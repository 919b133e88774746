const transform = {
  '\\.[jt]s$': [
    '@swc/jest',
    { jsc: { parser: { syntax: 'typescript' }, target: 'es2023' }, module: { type: 'commonjs' } },
  ],
};

const project = (name, options) => ({
  displayName: name,
  testMatch: [`<rootDir>/test/${name}/**/*.test.ts`],
  modulePathIgnorePatterns: ['<rootDir>/dist/', '<rootDir>/.z29c/'],
  transform,
  // That package is ESM only, which Node can require and jest cannot.
  transformIgnorePatterns: ['/node_modules/(?!@exodus/bytes/)', '/dist/'],
  ...options,
});

const withTemporal = {
  testEnvironment: '<rootDir>/test/support/concurrent-environment.js',
  globalSetup: '<rootDir>/test/support/start-temporal.ts',
  globalTeardown: '<rootDir>/test/support/stop-temporal.ts',
};

module.exports = {
  // Most integration tests wait on timers, so there are more workers than a small machine has cores.
  maxWorkers: 3,
  maxConcurrency: 8,
  // A test shares two cores with up to 23 others, so this only ends one that hangs.
  testTimeout: 300_000,
  projects: [
    project('unit'),
    project('package'),
    project('fuzz'),
    ...['integration', 'browser', 'servers', 'load'].map((name) => project(name, withTemporal)),
  ],
};
