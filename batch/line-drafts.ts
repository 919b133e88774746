import { parseJson } from '../config/json-file';
import { problemsOf } from '../protocol/problems';
import { checkRowCount, readText } from './batch-file';
import type { Draft, Drafts, RowProblem } from './drafts';

/** JSON Lines: a command on each line. */
export function lineDrafts(path: string, encoding?: string): Drafts {
  const lines = readText(path, encoding).split(/\r\n?|\n/);
  const count = lines.filter((line) => line.trim()).length;
  checkRowCount(path, count);
  const problems: RowProblem[] = [];

  function* drafts(): Generator<Draft> {
    for (const [index, line] of lines.entries()) {
      if (!line.trim()) continue;
      const row = index + 1;
      let command: unknown;
      const [mistake] = problemsOf(() => {
        command = parseJson('command', path, line, row);
      });
      if (mistake) {
        const message = `is not one whole command in JSON: at ${mistake.field.split(', ').at(-1)}, ${mistake.message}`;
        problems.push({ row, message });
        continue;
      }
      yield {
        rows: [row],
        command,
        locate: ({ field, message }) => ({ row, message: `${field || 'the command'} ${message}` }),
      };
    }
  }
  return { count, drafts: drafts(), problems };
}
