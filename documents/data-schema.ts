import Ajv, { type ErrorObject, type KeywordDefinition, type Options } from 'ajv';
import Ajv2020 from 'ajv/dist/2020';
import addFormats from 'ajv-formats';
import { isValidIBAN } from 'ibantools';
import { fieldName, type Problem } from '../protocol/problems';
import { IMAGE_ADVICE, imageBytes } from './images';
import { isCurrency, isLocale } from './locales';

export interface DataCheck {
  problems: Problem[];
  /** What is valid, but more often a slip than meant. Empty while there are problems. */
  warnings: Problem[];
}

export const MAX_DECIMAL_PLACES = 6;
/** Typst's decimals hold 28 digits, so the product of two of these is exact up to 10^16. */
export const DECIMAL = new RegExp(`^-?\\d{1,15}(\\.\\d{1,${MAX_DECIMAL_PLACES}})?$`);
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
  iban: {
    test: (text) => isValidIBAN(text.replace(/\s/g, '').toUpperCase()),
    advice: 'is not an IBAN: its length or its check digits are wrong, so look for a slip',
  },
  bic: {
    test: (text) => /^[A-Z]{6}[A-Z\d]{2}([A-Z\d]{3})?$/.test(text),
    advice: 'must be a BIC of 8 or 11 capitals and digits',
  },
  image: { test: (text) => imageBytes(text) !== undefined, advice: IMAGE_ADVICE },
};

/** A format applies only to text, so this keyword is added to hold JSON numbers to the same rule. */
const EXACT_NUMBER = 'z29cExactNumber';

/** In a schema, it warns of each value that its subschema is applied to. */
const WARNING = 'x-warning';
/** Added to each subschema that one of the warnings below is about. */
const COMMON_WARNING = 'z29cCommonWarning';

export const FRACTION_WARNING =
  'is read as a rate of less than 1%; if it is a fraction, multiply it by 100, as in 20 for 20%';
const BLANK_WARNING = 'is blank, so nothing is printed for it; fill it in';

const isBlank = (value: unknown): boolean => typeof value === 'string' && !/[^\s\p{DI}]/u.test(value);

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
    case 'pattern':
      if (isBlank(data)) return 'must not be blank';
      break;
    case 'maxLength':
      return `is too long; shorten it to ${params.limit} characters`;
    case 'maxItems':
      return `has too many items; the limit is ${params.limit}`;
  }
  return message?.replace('NOT', 'not') ?? 'does not fit the schema';
}

function fieldAt(pointer: string, child?: string): string {
  const path = pointer
    .split('/')
    .slice(1)
    .map((part) => (/^\d+$/.test(part) ? Number(part) : part.replaceAll('~1', '/').replaceAll('~0', '~')));
  return fieldName(['document', 'data', ...path].concat(child ?? []));
}

const problemOf = (error: ErrorObject): Problem => ({
  field: fieldAt(error.instancePath, error.params.missingProperty ?? error.params.additionalProperty),
  message: adviceFor(error),
});

interface Warning {
  message: string;
  /** A property of the value, which may be absent. */
  field?: string;
}

/** A keyword that never fails, and adds to the list that the validation was called on. */
function warningKeyword<Setting>(
  keyword: string,
  warningFor: (setting: Setting, value: unknown) => Warning | undefined,
): KeywordDefinition {
  return {
    keyword,
    errors: false,
    validate(this: Problem[], setting: Setting, value: unknown, _: unknown, at?: { instancePath: string }) {
      const warning = warningFor(setting, value);
      if (warning && this.length < MAX_PROBLEMS)
        this.push({ field: fieldAt(at?.instancePath ?? '', warning.field), message: warning.message });
      return true;
    },
  };
}

const KEYWORDS: KeywordDefinition[] = [
  {
    keyword: EXACT_NUMBER,
    type: 'number',
    errors: false,
    validate: (format: string, value: number) =>
      FORMATS[format]?.test(String(value)) === true && Number(value.toPrecision(EXACT_DIGITS)) === value,
  },
  {
    ...warningKeyword(WARNING, (warning: Warning) => warning),
    metaSchema: {
      type: 'object',
      required: ['message'],
      properties: { message: { type: 'string' }, field: { type: 'string' } },
    },
  },
  warningKeyword(COMMON_WARNING, (kind: 'rate' | 'text', value) => {
    if (kind === 'text') return isBlank(value) ? { message: BLANK_WARNING } : undefined;
    return Number(value) > 0 && Number(value) < 1 ? { message: FRACTION_WARNING } : undefined;
  }),
];

/** Throws if the schema is itself wrong, a misspelt keyword included. Other keywords that start with `x-` are ignored. */
export function compileSchema(schema: Record<string, unknown>): (data: unknown) => DataCheck {
  const extensions = new Set<string>();
  const marked = JSON.parse(JSON.stringify(schema), (key, value) => {
    if (/^x-[\w-]+$/.test(key) && key !== WARNING) extensions.add(key);
    if (['decimal', 'percent'].includes(value?.format)) value[EXACT_NUMBER] = value.format;
    if (value?.format === 'percent') value[COMMON_WARNING] = 'rate';
    else if (value?.minLength > 0) value[COMMON_WARNING] = 'text';
    return value;
  });
  const options: Options = {
    allErrors: true,
    verbose: true,
    ownProperties: true,
    passContext: true,
    strictTypes: false,
    strictTuples: false,
    keywords: [...extensions, ...KEYWORDS],
  };
  const ajv = String(schema.$schema).includes('draft-07') ? new Ajv(options) : new Ajv2020(options);
  addFormats(ajv);
  for (const [name, { test }] of Object.entries(FORMATS)) ajv.addFormat(name, test);
  const validate = ajv.compile(marked);
  return (data) => {
    const warnings: Problem[] = [];
    if (validate.call(warnings, data)) return { problems: [], warnings };
    return { problems: (validate.errors ?? []).slice(0, MAX_PROBLEMS).map(problemOf), warnings: [] };
  };
}
