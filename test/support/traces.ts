import type { Page } from 'playwright-core';
import { dumpDatabases } from '../upgrade/outbox';

/** Which of the words someone at this tab could find: on the page, in its address, or with the browser's tools. */
export async function findTraces(page: Page, words: string[]) {
  const places = {
    ...(await page.evaluate<object>(`({
      page: document.documentElement.outerHTML,
      fields: [...document.querySelectorAll('input, textarea')].map(({ value }) => value),
      address: decodeURIComponent(location.href),
      history: history.state,
      localStorage: { ...localStorage },
      sessionStorage: { ...sessionStorage },
    })`)),
    databases: await dumpDatabases(page),
  };
  return Object.entries(places).flatMap(([place, content]) =>
    words
      .filter((word) =>
        [word, Buffer.from(word).toString('hex')].some((each) => JSON.stringify(content).includes(each)),
      )
      .map((word) => `${word} in ${place}`),
  );
}
