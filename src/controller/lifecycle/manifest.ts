import type { Name } from '../../kube/api.ts';
import { toJson } from '../../model/exact-json.ts';
import type { Manifest } from '../../model/object.ts';
import { refOf } from '../../model/ref.ts';
import { foldStringData } from '../../model/string-data.ts';
import type { Desired, Kind } from '../kind.ts';
import { addressOf, digest } from '../marks.ts';
import type { Pass } from './pass.ts';

export type NamedManifest = Manifest & { metadata: Name };

const SUFFIX_LENGTH = 8;
/** The longest name that every kind accepts. */
const LONGEST_NAME = 63;

/** What the author asked for, as the server would show it, under a name that is the same in every pass. */
export function manifestOf(pass: Pass, kind: Kind, desired: Desired<object>): NamedManifest {
  const { metadata = {}, status: _, ...fields } = toJson<Desired<object> & { status?: unknown }>(desired);
  const { namespace, generateName, labels, annotations } = metadata;
  const name = metadata.name || (generateName ? stableName(pass.object, generateName) : pass.object.metadata.name);
  return foldStringData({
    ...fields,
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    metadata: { ...pass.locate(kind, { namespace, name }), labels: { ...labels }, annotations: { ...annotations } },
  });
}

/** From the parent's name and not its UID, so that a re-created parent finds the children of the one before. */
function stableName(parent: Manifest, prefix: string): string {
  return prefix.slice(0, LONGEST_NAME - SUFFIX_LENGTH) + digest(`${addressOf(refOf(parent))} ${prefix}`, SUFFIX_LENGTH);
}
