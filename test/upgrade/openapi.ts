// What in a later OpenAPI document would break a program that was generated from an earlier one.

const LIMITS = {
  ...Object.fromEntries(
    ['maximum', 'exclusiveMaximum', 'maxLength', 'maxItems'].map((name) => [name, Math.max]),
  ),
  ...Object.fromEntries(
    ['minimum', 'exclusiveMinimum', 'minLength', 'minItems'].map((name) => [name, Math.min]),
  ),
};

const valuesOf = (schema) => schema.enum ?? ('const' in schema ? [schema.const] : undefined);
const branchesOf = (schema) =>
  (schema.anyOf ?? schema.oneOf)?.flatMap(branchesOf) ??
  (Array.isArray(schema.type) ? schema.type.map((type) => ({ ...schema, type })) : [schema]);

export function apiBreaks(oldDocument, todaysDocument): string[] {
  const resolved = (document, schema) =>
    schema.$ref?.startsWith('#/components/')
      ? document.components.schemas[schema.$ref.split('/').at(-1)]
      : schema;

  /** A request's schema must take all that it took. A reply's must give nothing that it did not, but new fields. */
  function schemaBreaks(path: string, oldSchema, todaysSchema, isRequest: boolean): string[] {
    const olds = branchesOf(resolved(oldDocument, oldSchema));
    const todays = branchesOf(resolved(todaysDocument, todaysSchema));
    const nearest = (breaks: string[][]) => breaks.toSorted((a, b) => a.length - b.length)[0];
    return isRequest
      ? olds.flatMap((old) => nearest(todays.map((today) => branchBreaks(path, old, today, true))))
      : todays.flatMap((today) => nearest(olds.map((old) => branchBreaks(path, old, today, false))));
  }

  function branchBreaks(path: string, old, today, isRequest: boolean): string[] {
    const [narrow, wide] = isRequest ? [old, today] : [today, old];
    const breaks: string[] = [];
    // Text in a reply is not checked against its pattern by the programs that read it.
    for (const keyword of isRequest ? ['type', 'pattern', 'format'] : ['type']) {
      if (wide[keyword] && wide[keyword] !== narrow[keyword]) breaks.push(`${path} has another ${keyword}`);
    }
    const allowed = valuesOf(wide);
    for (const value of allowed ? (valuesOf(narrow) ?? ['any value']) : []) {
      if (!allowed.includes(value))
        breaks.push(`${path} ${isRequest ? 'no longer takes' : 'may now be'} ${value}`);
    }
    for (const [limit, loosest] of isRequest ? Object.entries(LIMITS) : []) {
      if (limit in today && loosest(old[limit], today[limit]) !== today[limit])
        breaks.push(`${path} has a tighter ${limit}`);
    }
    for (const name of wide.required ?? []) {
      if (!narrow.required?.includes(name))
        breaks.push(`${path}.${name} is now ${isRequest ? 'required' : 'optional'}`);
    }
    const within = (name, was, is) => (is ? schemaBreaks(name, was, is, isRequest) : [`${name} is gone`]);
    for (const [name, field] of Object.entries(old.properties ?? {}))
      breaks.push(...within(`${path}.${name}`, field, today.properties?.[name]));
    if (old.items) breaks.push(...within(`${path}[]`, old.items, today.items));
    if (old.additionalProperties)
      breaks.push(...within(`${path}.*`, old.additionalProperties, today.additionalProperties));
    return breaks;
  }

  const contentBreaks = (path: string, old, today, isRequest: boolean) =>
    Object.entries<any>(old?.content ?? {}).flatMap(([type, { schema = {} }]) =>
      today?.content?.[type]
        ? schemaBreaks(path, schema, today.content[type].schema ?? {}, isRequest)
        : [`${path} is no longer ${type}`],
    );

  const parametersOf = ({ parameters }) => ({
    properties: Object.fromEntries(parameters.map((one) => [`${one.in}.${one.name}`, one.schema])),
    required: parameters.filter(({ required }) => required).map((one) => `${one.in}.${one.name}`),
  });

  return Object.entries<any>(oldDocument.paths).flatMap(([path, methods]) =>
    Object.entries<any>(methods).flatMap(([method, old]) => {
      const route = `${method.toUpperCase()} ${path}`;
      const today = todaysDocument.paths[path]?.[method];
      if (!today) return [`${route} is gone`];
      return [
        ...(today.operationId === old.operationId ? [] : [`${route} has another operationId`]),
        ...(today.requestBody?.required && !old.requestBody ? [`${route} now needs a body`] : []),
        ...schemaBreaks(`${route} parameters`, parametersOf(old), parametersOf(today), true),
        ...contentBreaks(`${route} body`, old.requestBody, today.requestBody, true),
        ...Object.entries(old.responses).flatMap(([status, reply]) =>
          today.responses[status]
            ? contentBreaks(`${route} ${status}`, reply, today.responses[status], false)
            : [`${route} ${status} is gone`],
        ),
      ];
    }),
  );
}
