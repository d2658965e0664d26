// TypeScript lets CommonJS import only declarations that count as CommonJS, which their folder's package.json decides.
import { cpSync, writeFileSync } from 'node:fs';

cpSync('dist/types', 'dist/commonjs/types', { recursive: true });
writeFileSync('dist/commonjs/types/package.json', '{ "type": "commonjs" }\n');
