import { z } from 'zod';

// Otherwise zod tries `new Function` when the first schema is made, which the content policy reports.
z.config({ jitless: true });
