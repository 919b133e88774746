// A cell such as 1.234 or 01/02/2026 has two readings, unless the other cells of its column leave one.
import type { LocaleFormats } from '../../../documents/locales';
import type { DataRow, Notation } from './cell';
import { withoutGuard } from './cell-values';
import { splitSigns } from './currency-signs';
import { detectOrder } from './dates';
import { detectPoint } from './decimals';

export function columnNotation(rows: DataRow[], index: number, locale?: LocaleFormats): Notation {
  /** What every cell that tells agrees on. Most columns are never asked. */
  function agreed(detect: (text: string) => string | undefined): () => string | undefined {
    let found: Set<string> | undefined;
    return () => {
      found ??= new Set(
        rows.flatMap(({ cells, problem }) => {
          const cell = cells[index];
          return (!problem && typeof cell === 'string' && detect(withoutGuard(cell))) || [];
        }),
      );
      return found.size === 1 ? [...found][0] : undefined;
    };
  }
  return {
    locale,
    point: agreed((text) => detectPoint(splitSigns(text).amount)),
    order: agreed(detectOrder),
  };
}
