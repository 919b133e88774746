#!/usr/bin/env node
import { CommanderError } from 'commander';
import { createProgram } from './program';
import { print, printable } from './result';

async function main(argv: string[]): Promise<void> {
  const json = argv.includes('--json');
  try {
    await createProgram(argv).parseAsync(argv, { from: 'user' });
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return;
    const { describeFailure } = require('./failure') as typeof import('./failure');
    const failure = describeFailure(error);
    if (json) print(failure, { json });
    // Commander has printed its own message.
    else if (!(error instanceof CommanderError)) process.stderr.write(`${printable(failure.text)}\n`);
    process.exitCode = failure.exit;
  }
}

// A reader such as `head` may go away first.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});
const flushed = (stream: NodeJS.WriteStream): Promise<unknown> =>
  new Promise((resolve) => stream.write('', resolve));

// Temporal's runtime, or a user's destination module, may hold the process open after the command has ended.
void main(process.argv.slice(2))
  .then(() => Promise.all([process.stdout, process.stderr].map(flushed)))
  .then(() => process.exit());
