// For type-check.ts. `Kept` and `FieldsKept` are `true`, or else the paths of what has broken.

/** Stands for a program's own type argument. */
type Sample = { sample: string };

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
type Callable = (...args: any[]) => unknown;
type Schema = { _zod: { input: unknown; output: unknown } };
type KeysOf<T> = T extends unknown ? keyof T : never;
type At<T, Key> = T extends unknown ? (Key extends keyof T ? T[Key] : never) : never;
type Items<T> = T extends AsyncIterable<infer Item> | readonly (infer Item)[] ? Item : never;

/** Assignability lets an optional field vanish, although a program that names it no longer compiles. */
type Lost<Old, New, Path extends string = '', Depth extends 0[] = []> = Depth['length'] extends 7
  ? never
  : 0 extends 1 & Awaited<Old>
    ? never
    : Same<Old, New> extends true
      ? never
      : LostIn<Awaited<Old>, Awaited<New>, Path, [...Depth, 0]>;

type LostIn<Old, New, Path extends string, Depth extends 0[]> = Old extends Schema
  ? Lost<Old['_zod']['output'], At<At<New, '_zod'>, 'output'>, Path, Depth>
  : Old extends Callable
    ? LostInCall<Old, Extract<New, Callable>, Path, Depth>
    : Old extends AsyncIterable<unknown> | readonly unknown[]
      ? Lost<Items<Old>, Items<New>, `${Path}[]`, Depth>
      : Old extends object
        ? {
            [Key in keyof Old & string]: Key extends KeysOf<New>
              ? Lost<Old[Key], At<New, Key>, `${Path}.${Key}`, Depth>
              : `${Path}.${Key} is gone`;
          }[keyof Old & string]
        : never;

type LostInCall<Old extends Callable, New extends Callable, Path extends string, Depth extends 0[]> =
  | Lost<ReturnType<Old>, ReturnType<New>, `${Path}()`, Depth>
  | {
      [At in 0 | 1 | 2 | 3]: `${At}` extends keyof Parameters<Old>
        ? `${At}` extends keyof Parameters<New>
          ? Lost<Parameters<Old>[At], Parameters<New>[At], `${Path}(${At})`, Depth>
          : `${Path}(${At}) is gone`
        : never;
    }[0 | 1 | 2 | 3];

/** As plain functions, since tsc lets a method's parameters narrow. */
type Strict<T> = T extends Schema
  ? (input: T['_zod']['input']) => T['_zod']['output']
  : T extends Callable
    ? (...args: Parameters<T>) => ReturnType<T>
    : T;

type Changed<Old, New> = Old extends Callable | Schema | string | number
  ? Strict<New> extends Strict<Old>
    ? never
    : 'takes less or gives something else'
  : {
      [Key in keyof Old & string]: [Strict<At<New, Key>>] extends [Strict<Old[Key]>]
        ? never
        : `.${Key} takes less or gives something else`;
    }[keyof Old & string];

type Verdict<Breaks> = [Breaks] extends [never] ? true : Breaks;

/** For a value: it takes all that it took, and what it gives fits where the old one's did. */
type Kept<Old, New> = Same<Old, New> extends true ? true : Verdict<Changed<Old, New> | Lost<Old, New>>;

/** For a type. Whether it may widen or narrow follows from the values that use it. */
type FieldsKept<Old, New> = Verdict<Lost<Old, New>>;

type StaticSide<Class> = Omit<Class, 'prototype' | keyof ErrorConstructor> &
  (Class extends new (...args: infer Args) => unknown ? { construct: (...args: Args) => void } : unknown);
