import { printParseErrorCode, visit } from 'jsonc-parser';
import { MAX_NESTING } from '../protocol/json';
import { InvalidInputError } from '../protocol/problems';
import { readTextFile } from './text-file';

const ADVICE: Record<string, string> = {
  InvalidCommentToken: 'JSON has no comments; remove this one',
  InvalidSymbol: 'this is not JSON; put text and names in straight double quotes',
  PropertyNameExpected: 'a name in double quotes is expected; remove any comma before a closing brace',
  ValueExpected: 'a value is expected; remove any comma before a closing bracket',
  EndOfFileExpected: 'there is more after the end; a file holds one JSON value',
};

/** `JSON.parse`, but it says where the mistake is, and refuses a repeated field instead of keeping the last. */
export function parseJson(what: string, source: string, text: string, firstLine = 1): unknown {
  const refuse = (line: number, column: number, message: string): never => {
    const field = `${source}, line ${line + firstLine}, column ${column + 1}`;
    throw new InvalidInputError(what, [{ field, message }]);
  };
  const open: Set<string>[] = [];
  const enter = (_offset: number, _length: number, line: number, column: number): void => {
    // One spare level, for a list of commands. The parser recurses, so this also guards its stack.
    if (open.push(new Set()) > MAX_NESTING + 1)
      refuse(line, column, `is nested more than ${MAX_NESTING} levels deep; flatten it`);
  };
  const leave = (): void => void open.pop();
  visit(
    text,
    {
      onObjectBegin: enter,
      onArrayBegin: enter,
      onObjectEnd: leave,
      onArrayEnd: leave,
      onObjectProperty(name, _offset, _length, line, column) {
        if (open.at(-1)?.has(name)) refuse(line, column, `"${name}" is given twice; keep one`);
        open.at(-1)?.add(name);
      },
      onError(code, _offset, _length, line, column) {
        const name = printParseErrorCode(code);
        refuse(line, column, ADVICE[name] ?? name.replace(/\B[A-Z]/g, ' $&').toLowerCase());
      },
    },
    { disallowComments: true },
  );
  return JSON.parse(text);
}

export const readJsonFile = (what: string, path: string, maxBytes?: number): unknown =>
  parseJson(what, path, readTextFile(what, path, maxBytes));
