import fc from 'fast-check';

// A random world and a random write, as plain values that depend on the seed alone.

export const CLEANUP = 'differential.test/cleanup';
export const STUCK = 'differential.test/stuck';

export type Shape = 'map' | 'secret' | 'thing' | 'global' | 'claim' | 'set';

/** The garbage collector follows a kind in lower case, and no version that is not served. */
export type Spelling = 'lower-case' | 'retired-version';

export interface Member {
  name: string;
  shape: Shape;
  /** Indexes of other members. One that comes later closes a cycle. */
  owners: { index: number; controller: boolean; blockOwnerDeletion: boolean; spelling?: Spelling }[];
  finalizers: string[];
  isProtected: boolean;
  /** For a claim, its volume's reclaim policy. For a StatefulSet, both of its retention policies. */
  policy: 'Delete' | 'Retain';
  isVolumeProtected: boolean;
}

export type Write =
  | { type: 'delete'; targets: number[] }
  | { type: 'delete-namespace' | 'delete-crd' }
  /** The target is deleted with this policy first, and sticks. */
  | { type: 'release' | 'keep'; target: number; propagation: 'Background' | 'Foreground' | 'Orphan' }
  /** These are deleted while the garbage collector is stopped. */
  | { type: 'sweep'; targets: number[] }
  | { type: 'scale-down'; target: number };

export interface World {
  seed: number;
  members: Member[];
  write: Write;
  flags: string[];
}

const SHAPES: Shape[] = ['map', 'map', 'secret', 'thing', 'thing', 'thing', 'global', 'claim', 'claim', 'set'];
const SPELLINGS: Spelling[] = ['lower-case', 'retired-version'];
const WRITES = [
  'delete',
  'delete',
  'delete',
  'delete-namespace',
  'delete-crd',
  'release',
  'release',
  'keep',
  'sweep',
  'scale-down',
] as const;

export function worldOf(seed: number): World {
  const dice = fc.sample(fc.noBias(fc.nat(9999)), { seed, numRuns: 400 });
  const below = (limit: number): number => (dice.pop() ?? 0) % limit;
  const chance = (percent: number): boolean => below(100) < percent;
  const oneOf = <T>(items: readonly T[]): T => items[below(items.length)] as T;

  const spelling = (): Spelling | undefined => SPELLINGS[(dice.shift() ?? 0) % 20];

  const size = 5 + below(7);
  const members = Array.from({ length: size }, (_, index): Member => {
    const shape = oneOf(SHAPES);
    const candidates = Array.from({ length: index === 0 ? 0 : oneOf([0, 1, 1, 1, 1, 2, 2, 3]) }, () =>
      below(chance(5) ? size : index),
    );
    const owners = [...new Set(candidates)].filter((owner) => owner !== index);
    const finalizers = [chance(20) && CLEANUP, chance(20) && oneOf(['orphan', 'foregroundDeletion'])];
    return {
      name: `${shape}-${index}`,
      shape,
      owners: owners.map((owner, place) => ({
        index: owner,
        controller: place === 0 && chance(50),
        blockOwnerDeletion: chance(50),
        spelling: spelling(),
      })),
      finalizers: finalizers.filter((finalizer) => finalizer !== false),
      isProtected: chance(3),
      policy: chance(65) ? 'Delete' : 'Retain',
      isVolumeProtected: chance(8),
    };
  });

  const type = oneOf(WRITES);
  // Early members have the most dependents.
  const target = below(3);
  const targets = [...new Set([target, ...(chance(35) ? [below(size)] : [])])];
  const subject = members[target] as Member;
  const flags = [chance(20) && '--allow-data-loss', /^(delete|release)/.test(type) && chance(25) && '--retain-volumes'];
  const world = { seed, members, flags: flags.filter((flag) => flag !== false) };
  switch (type) {
    case 'delete':
    case 'sweep':
      return { ...world, write: { type, targets } };
    case 'delete-namespace':
    case 'delete-crd':
      return { ...world, write: { type } };
    case 'release':
    case 'keep':
      subject.finalizers.push(STUCK);
      return {
        ...world,
        write: {
          type,
          target,
          propagation: oneOf(['Background', 'Background', 'Background', 'Foreground', 'Orphan'] as const),
        },
      };
    case 'scale-down':
      Object.assign(subject, { shape: 'set', name: `set-${target}` });
      return { ...world, write: { type, target } };
  }
}
