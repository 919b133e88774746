// A program written against a release keeps working: its exports and command line may only grow.
import { spawnSync } from 'node:child_process';
import { appendFileSync, cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from '../support/processes';
import { buildAt } from '../upgrade/build';
import { commandBreaks, commandsOf } from '../upgrade/commands';
import {
  checksumOf,
  RELEASED,
  readFixture,
  refuseIfReleased,
  releaseFolder,
  releases,
} from '../upgrade/releases';

const today = buildAt(ROOT);

describe.each(releases())('release %s', (version) => {
  test('has every export of every entry still', () => {
    for (const [entry, values] of Object.entries<string[]>(readFixture(version, 'exports.json'))) {
      const list = `console.log(JSON.stringify(Object.keys(require('z29c/${entry}'))))`;
      const { stdout } = spawnSync(process.execPath, ['-e', list], { cwd: ROOT, encoding: 'utf8' });
      expect(JSON.parse(stdout)).toEqual(expect.arrayContaining(values));
    }
  });

  test('has no command or flag that is gone or stricter', () =>
    expect(commandBreaks(readFixture(version, 'commands.json'), commandsOf(today))).toEqual([]));
});

test('the command check finds what is gone or stricter, and lets the rest grow', () => {
  const [old, changed] = [readFixture('0.1.0', 'commands.json'), readFixture('0.1.0', 'commands.json')];
  const { send, worker, status } = changed.commands;
  changed.commands.later = status;
  send.flags['--later'] = { value: 'required', required: false };
  expect(commandBreaks(old, changed)).toEqual([]);

  delete changed.commands.doctor;
  delete send.flags['--wait'];
  send.flags['--later'].required = true;
  worker.flags['--host'].default = '::1';
  status.arguments[0].required = true;
  expect(commandBreaks(old, changed).sort()).toEqual([
    'z29c doctor is gone',
    'z29c send --later is now required',
    'z29c send --wait is gone',
    'z29c status argument 1 is now required',
    'z29c worker --host has another default',
  ]);
});

describe('the fixtures of a release', () => {
  test.each(Object.entries(RELEASED))('are as they were recorded, for %s', (version, { checksum }) =>
    expect(checksumOf(releaseFolder(version))).toBe(checksum),
  );

  test('have a checksum, unless theirs is the version being made', () =>
    expect(releases().filter((version) => !(version in RELEASED) && version !== today.version)).toEqual([]));

  test('have another checksum after one more byte in one file', () => {
    const copy = mkdtempSync(join(tmpdir(), 'z29c-fixtures-'));
    cpSync(releaseFolder('0.1.0'), copy, { recursive: true });
    expect(checksumOf(copy)).toBe(RELEASED['0.1.0'].checksum);
    appendFileSync(join(copy, 'store', 'store.json'), ' ');
    expect(checksumOf(copy)).not.toBe(RELEASED['0.1.0'].checksum);
    rmSync(copy, { recursive: true });
  });

  test('are not recorded again', () => {
    expect(() => refuseIfReleased('0.1.0')).toThrow('0.1.0 is released');
    // A version of its own, so that a recorder which did not refuse would harm no real fixture.
    const recordAsReleased = `
      require('./test/upgrade/releases').RELEASED['0.0.0'] = {};
      require('./package.json').version = '0.0.0';
      process.argv = [process.execPath, 'release'];
      require('./test/upgrade/record');`;
    const args = ['-r', './test/support/typescript.js', '-e', recordAsReleased];
    const { status, stderr } = spawnSync(process.execPath, args, { cwd: ROOT, encoding: 'utf8' });
    expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining('0.0.0 is released') });
    expect(releases()).not.toContain('0.0.0');
  });
});
