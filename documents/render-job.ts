import canonicalize from 'canonicalize';
import type { Stopped } from './documents';
import { findBrowser } from './html/find-browser';
import type { RenderJob, Runtime } from './renderer/messages';
import type { Template } from './template';
import type { Toolkit } from './toolkit';

function chooseRuntime(
  { main, path, stamp }: Template,
  toolkit: Toolkit,
  setting?: string,
): Runtime | Stopped {
  switch (main) {
    case 'main.typ':
      return { main };
    case 'main.js':
      return { main, folder: path, stamp };
    case 'main.html': {
      const browser = findBrowser(setting);
      return typeof browser === 'string'
        ? { main, browser, fonts: toolkit.fonts, toolkit: toolkit.identity }
        : browser;
    }
  }
}

/** `browser` is the config's `render.browser`. */
export function makeJob(
  template: Template,
  data: unknown,
  toolkit: Toolkit,
  browser?: string,
): RenderJob | Stopped {
  const runtime = chooseRuntime(template, toolkit, browser);
  if ('status' in runtime) return runtime;
  return {
    runtime,
    identity: `${template.name} ${template.digest} ${toolkit.identity}`,
    name: template.name,
    files: template.files,
    library: toolkit.library,
    fonts: [...toolkit.fonts.map((path) => ({ path })), ...template.fonts],
    // In canonical form, so that the order of keys cannot change the bytes.
    data: canonicalize(template.withPlainRates(data)) ?? 'null',
  };
}
