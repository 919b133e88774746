// The last word on a sheet's findings: each slip is said once, and names its document.
import type { Drafts, RowProblem } from './drafts';
import type { Group } from './fill';
import { mayBeLine } from './left-out';
import { isOfDocument, type Spec } from './spec';
import type { TableRow } from './table';

export const EMPTY = 'is empty; fill it in';

/** A finding that begins so has its cell or its row for a subject. */
const VERB = /^(is|has|holds|adds|names|must|cannot|was)\b/;

const withSubject = ({ column, message }: RowProblem): string =>
  VERB.test(message) ? `the ${column ? 'cell' : 'row'} ${message}` : message;

/** A total, a note or a line with no number lacks many cells for one cause. */
function mergeStray(spec: Spec, row: TableRow, problems: RowProblem[]): RowProblem | undefined {
  const empty = problems.filter(({ message }) => message.startsWith(EMPTY));
  if (problems.length < 2 || !empty.length) return undefined;
  const noKey = empty.find(({ column }) =>
    spec.columns.some(({ name, identifies }) => identifies && name === column),
  );
  if (row.saysTotal && (noKey || empty.length > 1))
    return { row: row.number, message: 'the row looks like a total, and is no document; leave it out' };
  if (!noKey) return undefined;
  const remedy = mayBeLine(spec, row)
    ? 'fill it in'
    : 'fill it in, or leave the row out if it is a total or a note';
  return { ...noKey, message: `the cell is empty, so the row belongs to no document; ${remedy}` };
}

export function createRewording(
  spec: Spec,
  rows: TableRow[],
  groups: Group[],
  nameDocument: (group: Group) => string,
): NonNullable<Drafts['reword']> {
  let places: Map<number | undefined, { row: TableRow; group?: Group }> | undefined;
  const names = new Map<Group, string>();
  const ofDocument = new Set(spec.columns.filter(isOfDocument).map(({ name }) => name));

  function findPlace(number: number | undefined): { row?: TableRow; group?: Group } {
    // Most sheets have nothing to reword.
    if (!places) {
      const groupOf = new Map(groups.flatMap((group) => group.map((row) => [row.number, group] as const)));
      places = new Map(rows.map((row) => [row.number, { row, group: groupOf.get(row.number) }]));
    }
    return places.get(number) ?? {};
  }

  function withName(finding: RowProblem, group: Group | undefined): RowProblem {
    if (group && !names.has(group)) names.set(group, nameDocument(group));
    const [name, message] = [group && names.get(group), withSubject(finding)];
    return { ...finding, message: name && !message.includes(`${name} `) ? `${name}: ${message}` : message };
  }

  return (findings, areWarnings) => {
    const byRow = new Map<number | undefined, RowProblem[]>();
    for (const each of findings) if (!byRow.get(each.row)?.push(each)) byRow.set(each.row, [each]);
    const said = new Set<string>();
    return [...byRow]
      .sort(([a = 0], [b = 0]) => a - b)
      .flatMap(([number, own]) => {
        const { row, group } = findPlace(number);
        const stray = row && !areWarnings && mergeStray(spec, row, own);
        if (stray) return stray;
        return own.flatMap((finding) => {
          const { column = '', message } = finding;
          // The spec may use a cell in several places, and each row of an invoice may repeat it.
          const first = group && ofDocument.has(column) ? group[0].number : number;
          const slip = JSON.stringify([first, column, message]);
          if (said.has(slip)) return [];
          said.add(slip);
          return withName(finding, group);
        });
      });
  };
}
