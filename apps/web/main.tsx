import './no-eval';
import '@fontsource-variable/inter';
import './styles/index.css';
import { QueryClientProvider } from '@tanstack/react-query';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { guardAddresses } from './api/address';
import { queryClient } from './api/queries';
import { openSession } from './api/session';
import { App } from './app';
import { rescueLostFocus } from './shell/focus';

guardAddresses();
rescueLostFocus();
void openSession();
// A link that differs only in its fragment does not load the page again.
addEventListener('hashchange', () => location.hash.startsWith('#token=') && void openSession());

createRoot(document.getElementById('root') as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <App />
    </QueryClientProvider>
  </StrictMode>,
);
