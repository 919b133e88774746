import Ajv, { type ErrorObject, type Options } from 'ajv';
import Ajv2020 from 'ajv/dist/2020';
import addFormats from 'ajv-formats';
import { fieldName, type Problem } from '../protocol/problems';
import { isCurrency, isLocale } from './locales';

export type DataCheck = (data: unknown) => Problem[];

/** Typst's decimals hold 28 digits, so the product of two of these is exact up to 10^16. */
const DECIMAL = /^-?\d{1,15}(\.\d{1,6})?$/;
/** A JSON number with more significant digits than this may not be the number that was written. */
const EXACT_DIGITS = 15;
/** One wrong column can make ten thousand problems, which all say the same. */
const MAX_PROBLEMS = 100;

const FORMATS: Record<string, { test: (text: string) => boolean; advice: string }> = {
  decimal: {
    test: (text) => DECIMAL.test(text),
    advice:
      'must be a decimal such as "1234.50": a point, no grouping, at most 15 digits before it and 6 after',
  },
  percent: {
    test: (text) => DECIMAL.test(text) && !text.startsWith('-') && Number(text) <= 100,
    advice: 'must be a percentage from 0 to 100 without its sign, such as "20" or "7.7"',
  },
  currency: { test: isCurrency, advice: 'must be an ISO 4217 code in capitals, such as EUR or USD' },
  locale: { test: isLocale, advice: 'must be a language tag such as en-GB, de or pt-BR' },
};

/** A format applies only to text, so this keyword is added to hold JSON numbers to the same rule. */
const EXACT_NUMBER = 'z29cExactNumber';

const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  integer: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
};

/** Never quotes the value: these messages reach Temporal and the logs. */
function adviceFor({ keyword, params, parentSchema, message, data }: ErrorObject): string {
  switch (keyword) {
    case 'required':
      return 'is required; add it';
    case 'additionalProperties':
      return `is not a known field; remove it or use one of: ${Object.keys(parentSchema?.properties ?? {}).join(', ')}`;
    case 'type': {
      const types: string[] = [params.type].flat();
      const wanted = types.map((type) => TYPE_NAMES[type] ?? type).join(' or ');
      if (data === null) return `must be ${wanted}, not null; give a value or leave the field out`;
      return `must be ${wanted}${types.includes('string') && typeof data === 'number' ? '; put it in quotes' : ''}`;
    }
    case 'format':
      if (params.format === 'date') return 'must be a real date written as YYYY-MM-DD, such as 2026-12-01';
      return FORMATS[params.format]?.advice ?? `must be a valid ${params.format}`;
    case EXACT_NUMBER:
      return `${FORMATS[parentSchema?.format]?.advice}; send it as text to keep it exact`;
    case 'enum':
      return `must be one of: ${params.allowedValues.join(', ')}`;
    case 'minLength':
    case 'minItems':
      if (params.limit === 1) return 'must not be empty';
      break;
    case 'maxLength':
      return `is too long; shorten it to ${params.limit} characters`;
    case 'maxItems':
      return `has too many items; the limit is ${params.limit}`;
  }
  return message?.replace('NOT', 'not') ?? 'does not fit the schema';
}

function problemOf(error: ErrorObject): Problem {
  const path = error.instancePath
    .split('/')
    .slice(1)
    .map((part) => (/^\d+$/.test(part) ? Number(part) : part.replaceAll('~1', '/').replaceAll('~0', '~')));
  const named = error.params.missingProperty ?? error.params.additionalProperty ?? [];
  return { field: fieldName(['document', 'data', ...path].concat(named)), message: adviceFor(error) };
}

/** Throws if the schema is itself wrong, a misspelt keyword included. Keywords that start with `x-` are ignored. */
export function compileSchema(schema: Record<string, unknown>): DataCheck {
  const extensions = new Set<string>();
  const marked = JSON.parse(JSON.stringify(schema), (key, value) => {
    if (/^x-[\w-]+$/.test(key)) extensions.add(key);
    return ['decimal', 'percent'].includes(value?.format)
      ? { ...value, [EXACT_NUMBER]: value.format }
      : value;
  });
  const options: Options = {
    allErrors: true,
    verbose: true,
    ownProperties: true,
    strictTypes: false,
    strictTuples: false,
    keywords: [...extensions],
  };
  const ajv = String(schema.$schema).includes('draft-07') ? new Ajv(options) : new Ajv2020(options);
  addFormats(ajv);
  for (const [name, { test }] of Object.entries(FORMATS)) ajv.addFormat(name, test);
  ajv.addKeyword({
    keyword: EXACT_NUMBER,
    type: 'number',
    errors: false,
    validate: (format: string, value: number) =>
      FORMATS[format]?.test(String(value)) === true && Number(value.toPrecision(EXACT_DIGITS)) === value,
  });
  const validate = ajv.compile(marked);
  return (data) => (validate(data) ? [] : (validate.errors ?? []).slice(0, MAX_PROBLEMS).map(problemOf));
}
