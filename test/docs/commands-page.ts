// The generated part of docs/reference/commands.md: each command's own help.
import type { Command, Option } from 'commander';
import { COMMANDS, createProgram } from '../../apps/cli/program';

const WIDTH = 120;
/** A command that takes all of an earlier one's flags refers to it, unless they are few. */
const MIN_SHARED_FLAGS = 3;

function formatCommand(command: Command, index: number, all: readonly Command[]): string {
  for (const { flags, description } of command.options)
    if (!description) throw new Error(`The flag ${flags} of ${command.name()} needs a description.`);
  const findOwn = ({ flags, description }: Option) =>
    command.options.find((own) => own.flags === flags && own.description === description);
  const base = all
    .slice(0, index)
    .find(({ options }) => options.length >= MIN_SHARED_FLAGS && options.every(findOwn));
  for (const option of base?.options ?? []) findOwn(option)?.hideHelp();
  const closing = base ? `\n\nIt also takes the flags of [${base.name()}](#${base.name()}).` : '';
  let help = '';
  command
    .helpOption(false)
    .configureHelp({ helpWidth: WIDTH })
    .configureOutput({ writeOut: (text) => (help += text), getOutHasColors: () => false })
    .outputHelp();
  return `## ${command.name()}\n\n\`\`\`text\n${help.trim()}\n\`\`\`${closing}`;
}

export const generateCommandsPage = (): string =>
  createProgram(Object.keys(COMMANDS)).commands.map(formatCommand).join('\n\n');
