import { Command } from 'commander';
import { type CliCommand, type CommonOptions, EXIT, print } from './result';

/** Only the command that was named is loaded, so that help and status start quickly. */
export const COMMANDS: Record<string, string> = {
  dev: 'run Temporal, a worker, the gateway and the sandbox destinations together',
  worker: 'run a worker',
  serve: 'run the HTTP API and the web app',
  send: 'record a command for delivery',
  batch: 'send a spreadsheet or a file of commands; safe to run again',
  batches: 'list, show, approve, schedule, pause, resume or cancel batches',
  status: 'show a delivery',
  evidence: "show a delivery's command, attempts and decisions",
  list: 'list deliveries',
  search: 'find deliveries by number, customer, address, key or reference',
  export: "write a period's deliveries as a CSV, or as a ZIP with their documents",
  act: 'decide on a delivery: approve, review, resume, cancel or withdraw it',
  render: 'make a document from a template, without Temporal',
  init: 'make a project with a config and a template to edit',
  'check-destination': "try a destination's stated contract, with real test documents",
  doctor: 'check Temporal, the workers, the store, the templates and the config',
  reindex: 'rebuild the index from the store',
  erase: 'erase a settled delivery, or all those of a subject',
};

export function createProgram(argv: string[]): Command {
  const program = new Command('z29c')
    .description('Makes a document and delivers it at most once.')
    .version(require('z29c/package.json').version)
    .option('--json', 'print one JSON value')
    .option('--config <file>', 'the config (default: $Z29C_CONFIG, else z29c.yaml)')
    .configureHelp({ showGlobalOptions: true })
    .addHelpText(
      'after',
      '\nExit codes: 0 done, 1 refused or failed, 2 bad input, 3 a person is needed, 4 repeat with the same key',
    )
    .exitOverride();
  for (const [name, summary] of Object.entries(COMMANDS)) {
    const declared = program.command(name).description(summary);
    if (!argv.includes(name)) continue;
    const { command } = require(`./commands/${name}`) as { command: CliCommand };
    command.configure(declared);
    declared.action(async () => {
      const options = declared.optsWithGlobals<CommonOptions>();
      const { Context } = require('./context') as typeof import('./context');
      const context = new Context(options.config);
      const result = await command.run(declared.args, options, context).finally(() => context.close());
      if (result) print(result, options);
      process.exitCode = result?.exit ?? EXIT.done;
    });
  }
  return program;
}
