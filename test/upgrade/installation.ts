// A whole installation as a release left it: its config, store and index, and the answers that it gave.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { parse as parseCsv } from 'csv-parse/sync';
import { parse } from 'yaml';
import { postgresProgram } from '../servers/postgres';
import type { World } from '../support/world';
import { releaseFolder, releases } from './releases';

export const STORE_TYPES = ['directory', 'postgres'] as const;
export const BATCHES = [
  'ended',
  'express',
  'cancelled',
  'held',
  'scheduled',
  'paused',
  'half-released',
  'half-express',
];

export const installationFolder = (version: string, type: string) =>
  join(releaseFolder(version), 'installations', type);
export const releasesWithInstallations = () =>
  releases().filter((version) => existsSync(installationFolder(version, 'directory')));

/** What the command line says of everything in the installation. */
export async function askEverything(world: World, subject: string) {
  const json = async (...args: string[]) => (await world.cli(...args, '--subject', subject, '--json')).json;
  const csv = (name: string) =>
    parseCsv(readFileSync(join(world.directory, name)), { bom: true, columns: true });
  const batches = {};
  for (const name of BATCHES)
    batches[name] = {
      status: await json('batches', 'show', name, '--report', 'report.csv'),
      report: csv('report.csv'),
    };
  await json('export', '--out', 'export.csv');
  return { batches, exported: csv('export.csv'), found: await json('search', 'Müller') };
}

/** Nothing may be using the store. */
export function saveInstallation(world: World, folder: string) {
  writeFileSync(join(folder, 'z29c.yaml'), readFileSync(world.configFile));
  const url = world.env.DATABASE_URL;
  if (url) {
    const dump = execFileSync(postgresProgram('pg_dump'), ['--no-owner', '--no-privileges', url], {
      maxBuffer: 2 ** 28,
    });
    writeFileSync(join(folder, 'database.sql.gz'), gzipSync(dump));
  } else
    execFileSync('tar', [
      '--numeric-owner',
      '-czf',
      join(folder, 'store.tar.gz'),
      '-C',
      world.directory,
      'store',
    ]);
}

/** Puts it into a world, whose sandbox takes the place of the recorded one. PostgreSQL's needs an empty database. */
export function restoreInstallation(world: World, folder: string, databaseUrl?: string) {
  const answers = JSON.parse(readFileSync(join(folder, 'answers.json'), 'utf8'));
  const text = readFileSync(join(folder, 'z29c.yaml'), 'utf8').replaceAll(
    answers.sandboxUrl,
    world.sandbox.url,
  );
  world.configure((config) => Object.assign(config, parse(text)));
  if (databaseUrl) {
    world.env.DATABASE_URL = databaseUrl;
    const input = gunzipSync(readFileSync(join(folder, 'database.sql.gz')));
    execFileSync(postgresProgram('psql'), ['--quiet', '--set=ON_ERROR_STOP=1', databaseUrl], { input });
  } else execFileSync('tar', ['-xzf', join(folder, 'store.tar.gz'), '-C', world.directory]);
  return answers;
}
