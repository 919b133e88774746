// The generated part of docs/reference/commands.md: each command's own help.
import type { Command } from 'commander';
import { COMMANDS, createProgram } from '../../apps/cli/program';

const WIDTH = 120;

function formatCommand(command: Command): string {
  for (const { flags, description } of command.options)
    if (!description) throw new Error(`The flag ${flags} of ${command.name()} needs a description.`);
  let help = '';
  command
    .helpOption(false)
    .configureHelp({ helpWidth: WIDTH })
    .configureOutput({ writeOut: (text) => (help += text), getOutHasColors: () => false })
    .outputHelp();
  return `## ${command.name()}\n\n\`\`\`text\n${help.trim()}\n\`\`\``;
}

export const generateCommandsPage = (): string =>
  createProgram(Object.keys(COMMANDS)).commands.map(formatCommand).join('\n\n');
