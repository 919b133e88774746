// Which column names each row's file in a ZIP.
import type { Columns } from '../../../protocol/batch-api';

type Column = Columns['columns'][number];

const fold = (name: string): string => name.normalize('NFC').toLowerCase().replaceAll('\\', '/');
const withoutFolders = (name: string): string => name.slice(name.lastIndexOf('/') + 1);

/** What may stand around a number in the files' names, as "Invoice_" and ".pdf" do. */
function listSurroundings({ samples }: Column, files: string[]): [before: string, after: string][] {
  const found = samples.filter(Boolean).flatMap((cell) =>
    files.map(withoutFolders).flatMap((name): [string, string][] => {
      const [before = '', after, more] = name.split(cell);
      // Part of a longer number would be another invoice's.
      const isWhole = after !== undefined && more === undefined && !/\d$/.test(before) && !/^\d/.test(after);
      return isWhole && !/[{}]/.test(name) ? [[before, after]] : [];
    }),
  );
  return [...new Map(found.map((pair) => [pair.join('/'), pair])).values()];
}

/** As a spec writes it. Nothing where two guesses fit equally well, since a wrong one would send a customer another's invoice. */
export function guessFileColumn(columns: Column[], files: string[], number?: Column): string | undefined {
  const known = new Set(files.flatMap((name) => [fold(name), withoutFolders(fold(name))]));
  const weigh = ({ name, samples }: Column, [before, after]: [string, string], rank: number) => ({
    text: `${before}{${name}}${after}`,
    rank,
    hits: new Set(
      samples
        .map((cell) => fold(before + cell + after))
        .filter((each) => known.has(each) || known.has(`${each}.pdf`)),
    ).size,
  });
  const namesFiles = ({ samples }: Column): boolean => samples.some((cell) => /\.pdf$/i.test(cell));
  const guesses = [
    ...columns.map((column) => weigh(column, ['', ''], namesFiles(column) ? 3 : column === number ? 2 : 0)),
    ...(number ? listSurroundings(number, files).map((around) => weigh(number, around, 1)) : []),
  ]
    // One file that fits several rows, as the terms do, is nobody's invoice.
    .filter(({ hits, rank }) => hits > (rank ? 0 : 1))
    .sort((a, b) => Math.sign(b.hits - 1) - Math.sign(a.hits - 1) || b.rank - a.rank || b.hits - a.hits);
  const [best, next] = guesses;
  return best?.rank === next?.rank && best?.hits === next?.hits ? undefined : best?.text;
}
