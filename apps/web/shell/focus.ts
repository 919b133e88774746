// Focus moves when the person goes somewhere, or when what has it disappears. An update never takes it.

/** True from a navigation until something gets focus. The router sends `pushState`. */
let isArriving = false;
for (const event of ['pushState', 'popstate']) {
  addEventListener(event, () => {
    isArriving = true;
  });
}
addEventListener('focusin', () => {
  isArriving = false;
});

/** False once the person has moved on while the page was loading. */
export const awaitsNewPage = (): boolean => isArriving;

/**
 * A review that ends takes its buttons with it, and the receipt takes the status heading. Focus then goes to
 * the card that held it, else to the current milestone, else to the page's heading.
 */
export function rescueLostFocus(): void {
  let focused: Element | null = null;
  let card: HTMLElement | null | undefined;
  document.addEventListener('focusin', () => {
    focused = document.activeElement;
    card = focused?.closest('section.card');
  });
  const observer = new MutationObserver(() => {
    if (!focused || focused.isConnected || document.activeElement !== document.body) return;
    const onPage =
      document.querySelector<HTMLElement>('[aria-current="step"]') ?? document.querySelector('h1');
    (card?.isConnected ? card : onPage)?.focus({ preventScroll: true });
  });
  observer.observe(document.body, { childList: true, subtree: true });
}
