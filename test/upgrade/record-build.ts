// The fixtures that are taken from a build as its users meet it, and so can be taken from an earlier release too.
import { execSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { accessRules, TOKENS } from '../support/gateway';
import { freePort } from '../support/ports';
import { createWorld, type World } from '../support/world';
import { type Build, exportsOf } from './build';
import { commandsOf } from './commands';
import { recordOutbox } from './outbox';
import { releaseFolder } from './releases';
import { recordWire } from './wire';

export const writeJson = (file, value) => writeFileSync(file, `${JSON.stringify(value, null, 2)}\n`);

/** Runs the build's own worker and gateway. */
async function whileServing(
  build: Build,
  use: (url: string, world: World, subject: string) => Promise<unknown>,
) {
  const subject = `acme-${build.version}`;
  const world = await createWorld((config) => {
    config.access = accessRules(subject).filter((rule) => rule.subject === subject);
  });
  try {
    const port = await freePort();
    await world.spawn([build.cli, 'worker']).prints('ready');
    await world.spawn([build.cli, 'serve', '--port', String(port)]).prints('ready');
    return await use(`http://127.0.0.1:${port}`, world, subject);
  } finally {
    await world.close();
  }
}

async function outboxOf(baseURL: string, world: World, subject: string) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execSync('command -v chromium', { encoding: 'utf8' }).trim(),
    args: ['--disable-background-networking', '--disable-component-update'],
  });
  try {
    const page = await (await browser.newContext({ baseURL })).newPage();
    await page.goto(`/#token=${TOKENS.both}`);
    await page.locator('h1').waitFor();
    return await recordOutbox(world, subject, page);
  } finally {
    await browser.close();
  }
}

const asJson = (read: (build: Build) => unknown) => async (build, file) => writeJson(file, await read(build));

const RECORDERS = {
  'wire.json': asJson(recordWire),
  'exports.json': asJson(exportsOf),
  'commands.json': asJson(commandsOf),
  'openapi.json': asJson((build) =>
    whileServing(build, async (url) => (await fetch(`${url}/openapi.json`)).json()),
  ),
  'outbox.json': asJson((build) => whileServing(build, outboxOf)),
};

/** Adds what the release's folder lacks, and changes nothing that is there. */
export async function recordBuild(build: Build) {
  for (const [name, record] of Object.entries(RECORDERS)) {
    const path = join(releaseFolder(build.version), name);
    if (existsSync(path)) continue;
    await record(build, path);
    console.log(`recorded ${name}`);
  }
}
