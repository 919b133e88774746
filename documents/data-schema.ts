import Ajv, { type ErrorObject, type KeywordDefinition, type Options } from 'ajv';
import Ajv2020 from 'ajv/dist/2020';
import addFormats from 'ajv-formats';
import { isValidIBAN } from 'ibantools';
import { fieldName, type Problem } from '../protocol/problems';
import { findImageExcess } from './image-limits';
import { IMAGE_ADVICE, imageBytes } from './images';
import { isCurrency, isLocale } from './locales';

export interface DataCheck {
  problems: Problem[];
  /** Set where there are problems. The template is one of ours, so no other version of it exists. */
  isBuiltIn?: boolean;
  /** What a new command may not say, although a document can be made of it. One that was accepted earlier still goes. */
  refusals?: Problem[];
  /** What is valid, but more often a slip than meant. Empty while there are problems. */
  warnings: Problem[];
}

export const MAX_DECIMAL_PLACES = 6;
/** Typst's decimals hold 28 digits, so the product of two of these is exact up to 10^16. */
export const DECIMAL = new RegExp(`^-?\\d{1,15}(\\.\\d{1,${MAX_DECIMAL_PLACES}})?$`);
/** A JSON number with more significant digits than this may not be the number that was written. */
const EXACT_DIGITS = 15;
/** One wrong column can make ten thousand problems, which all say the same. */
export const MAX_PROBLEMS = 100;

const PERCENT_SIGN = /\s?%$/;
export const withoutPercentSign = (rate: string): string => rate.replace(PERCENT_SIGN, '');

const isPercent = (digits: string): boolean =>
  DECIMAL.test(digits) && !digits.startsWith('-') && Number(digits) <= 100;

const FORMATS: Record<string, { test: (text: string) => boolean; advice: string }> = {
  decimal: {
    test: (text) => DECIMAL.test(text),
    advice:
      'must be a decimal such as "1234.50": a point, no grouping, at most 15 digits before it and 6 after',
  },
  percent: {
    test: (text) => isPercent(withoutPercentSign(text)),
    advice: 'must be a percentage from 0 to 100, such as "20" or "7.7%"',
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
/** These are added to each subschema of a text that must not be empty, of a percentage, and of an image. */
const NEEDED_TEXT = 'z29cNeededText';
const RATE = 'z29cRate';
const IMAGE = 'z29cImage';

const FRACTION_WARNING =
  'may be a fraction or a rate below 1%; write it with its sign, such as "19%" for 0.19, or "0.19%" if that is meant';
export const IS_REQUIRED = 'is required; add it';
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
      return IS_REQUIRED;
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

const parsePointer = (pointer: string): (string | number)[] =>
  pointer
    .split('/')
    .slice(1)
    .map((part) => (/^\d+$/.test(part) ? Number(part) : part.replaceAll('~1', '/').replaceAll('~0', '~')));

const fieldAt = (pointer: string, child?: string): string =>
  fieldName(['document', 'data', ...parsePointer(pointer)].concat(child ?? []));

const toProblem = (error: ErrorObject): Problem => ({
  field: fieldAt(error.instancePath, error.params.missingProperty ?? error.params.additionalProperty),
  message: adviceFor(error),
});

interface Warning {
  message: string;
  /** A property of the value, which may be absent. */
  field?: string;
}

/** What a validation notes on its way, beside its errors. */
interface Notes {
  warnings: Problem[];
  refusals: Problem[];
  /** Where a rate carries its sign, as JSON pointers. */
  signed: string[];
}

/** A keyword that never fails. */
function notingKeyword<Setting>(
  keyword: string,
  note: (notes: Notes, pointer: string, value: unknown, setting: Setting) => void,
): KeywordDefinition {
  return {
    keyword,
    errors: false,
    validate(this: Notes, setting: Setting, value: unknown, _: unknown, at?: { instancePath: string }) {
      note(this, at?.instancePath ?? '', value, setting);
      return true;
    },
  };
}

function add(list: Problem[], pointer: string, { message, field }: Warning): void {
  if (list.length < MAX_PROBLEMS) list.push({ field: fieldAt(pointer, field), message });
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
    ...notingKeyword(WARNING, ({ warnings }, pointer, _, warning: Warning) =>
      add(warnings, pointer, warning),
    ),
    metaSchema: {
      type: 'object',
      required: ['message'],
      properties: { message: { type: 'string' }, field: { type: 'string' } },
    },
  },
  notingKeyword(NEEDED_TEXT, ({ warnings }, pointer, value) => {
    if (isBlank(value)) add(warnings, pointer, { message: BLANK_WARNING });
  }),
  notingKeyword(RATE, ({ refusals, signed }, pointer, value) => {
    if (typeof value === 'string' && PERCENT_SIGN.test(value)) signed.push(pointer);
    else if (Number(value) > 0 && Number(value) < 1) add(refusals, pointer, { message: FRACTION_WARNING });
  }),
  notingKeyword(IMAGE, ({ refusals }, pointer, value) => {
    const message = typeof value === 'string' && findImageExcess(value);
    if (message) add(refusals, pointer, { message });
  }),
];

function withoutSignsAt(pointers: string[], data: unknown): unknown {
  if (!pointers.length) return data;
  const copy = { '': JSON.parse(JSON.stringify(data)) };
  for (const pointer of pointers) {
    const path = ['', ...parsePointer(pointer)];
    const name = path.pop() as string;
    const parent = path.reduce<object>((node, step) => Reflect.get(node, step), copy);
    Reflect.set(parent, name, withoutPercentSign(Reflect.get(parent, name)));
  }
  return copy[''];
}

export interface DataSchema {
  check(data: unknown): DataCheck;
  /** The data as a template gets it: each percentage is a decimal, whether or not it was written with its sign. */
  withPlainRates(data: unknown): unknown;
}

/** Throws if the schema is itself wrong, a misspelt keyword included. Other keywords that start with `x-` are ignored. */
export function compileSchema(schema: Record<string, unknown>): DataSchema {
  const extensions = new Set<string>();
  const marked = JSON.parse(JSON.stringify(schema), (key, value) => {
    if (/^x-[\w-]+$/.test(key) && key !== WARNING) extensions.add(key);
    if (['decimal', 'percent'].includes(value?.format)) value[EXACT_NUMBER] = value.format;
    if (value?.format === 'image') value[IMAGE] = true;
    if (value?.format === 'percent') value[RATE] = true;
    else if (value?.minLength > 0) value[NEEDED_TEXT] = true;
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
  const read = (data: unknown): Notes & { isValid: boolean } => {
    const notes: Notes = { warnings: [], refusals: [], signed: [] };
    return { isValid: validate.call(notes, data) as boolean, ...notes };
  };
  return {
    check(data) {
      const { isValid, warnings, refusals } = read(data);
      if (isValid) return { problems: [], refusals, warnings };
      return { problems: (validate.errors ?? []).slice(0, MAX_PROBLEMS).map(toProblem), warnings: [] };
    },
    withPlainRates: (data) => withoutSignsAt(read(data).signed, data),
  };
}
