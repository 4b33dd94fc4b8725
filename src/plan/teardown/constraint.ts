import type { Precedence } from '../layers.ts';
import type { Dependency } from './dependency.ts';
import type { Member } from './scope.ts';

/** One member has to be gone before another is deleted. */
export interface Constraint extends Precedence<Member> {
  type: Dependency['type'] | 'container' | 'producer';
}

/** The strongest first: in a cycle, the one that comes later here gives way. `because` follows "first, second". */
export const CONSTRAINTS: Record<Constraint['type'], { after: string; because: string }> = {
  container: { after: 'once it is empty', because: 'which takes it along' },
  use: { after: 'once nothing uses it', because: 'which it uses' },
  controller: { after: 'after the cleanups that depend on it', because: 'which its controller depends on' },
  backend: { after: 'once the API server no longer calls it', because: 'which answers its calls' },
  producer: { after: 'once nothing would re-create it', because: 'which it may re-create' },
  cleanup: { after: 'after the cleanups that read it', because: 'which its cleanup may read' },
  reference: { after: 'after what refers to it', because: 'which it refers to' },
};
