import { InputError, type Position } from '../model/errors.ts';
import { type Fields, isRecord, stringAt, valueAt } from '../model/fields.ts';
import type { Manifest } from '../model/object.ts';
import { type FileOptions, filesAt, nameOf, readText } from './files.ts';
import { manifestStream } from './manifest-stream.ts';

export interface SourceManifest {
  manifest: Manifest;
  position: Position;
}

const MANIFEST_FILES = /\.(json|ya?ml)$/;

/** The objects that `kubectl apply -f` would read, in its order, with Lists flattened. To find none is an error. */
export async function readManifests(paths: string[], options: FileOptions): Promise<SourceManifest[]> {
  const manifests: SourceManifest[] = [];
  for (const path of paths) {
    const files = await filesAt(path, MANIFEST_FILES, options.recursive ?? false);
    if (files.length === 0) {
      const hint = options.recursive ? '' : '; -R reads the folders within it';
      throw new InputError({ file: path }, `holds no .json, .yaml or .yml file${hint}`);
    }
    for (const file of files) {
      for (const manifest of manifestsIn(await readText(file, options.stdin), nameOf(file))) manifests.push(manifest);
    }
  }
  if (manifests.length === 0) throw new InputError({ file: paths.map(nameOf).join(', ') }, 'holds no objects');
  return manifests;
}

/** The same checks, for objects that a program has built. */
export function manifestsOf(objects: readonly unknown[]): SourceManifest[] {
  return objects.flatMap((object, index) => [...flatten(object, { file: `objects[${index}]` })]);
}

export function* manifestsIn(text: string, file: string): Generator<SourceManifest> {
  for (const { value, position, itemLines } of manifestStream(text, file)) {
    if (value !== null) yield* flatten(value, position, itemLines);
  }
}

function* flatten(value: unknown, position: Position, itemLines: number[] = []): Generator<SourceManifest> {
  if (!isRecord(value)) throw new InputError(position, 'expected an object with apiVersion, kind and metadata');
  const kind = required(value, 'kind', position);
  const apiVersion = required(value, 'apiVersion', position);
  if (!('items' in value)) {
    yield { manifest: checked(value, position), position };
    return;
  }
  // kubectl would take it for a List, and pass over the object itself.
  if (!kind.endsWith('List')) throw new InputError(position, `a ${kind} cannot have items; only a List can`);
  const items = value.items ?? [];
  if (!Array.isArray(items)) throw new InputError(position, 'items must be a list');
  for (const [index, item] of items.entries()) {
    // The API server leaves the type out of the items of a typed list, such as a PodList.
    const untyped = isRecord(item) && !item.kind && !item.apiVersion;
    const typed = untyped ? { ...item, apiVersion, kind: kind.replace(/List$/, '') } : item;
    yield* flatten(typed, { ...position, line: itemLines[index] ?? position.line });
  }
}

function checked(object: Fields, position: Position): Manifest {
  if (stringAt(object, 'metadata.generateName') && !valueAt(object, 'metadata.name')) {
    throw new InputError(position, 'metadata.name is missing; generateName does not say which object is meant');
  }
  required(object, 'metadata.name', position);
  if (!/^([^/]+\/)?[^/]+$/.test(String(object.apiVersion))) {
    throw new InputError(position, 'apiVersion must be VERSION or GROUP/VERSION');
  }
  requireText(valueAt(object, 'metadata.namespace'), 'metadata.namespace', position);
  for (const path of ['metadata.labels', 'metadata.annotations']) {
    const entries = valueAt(object, path) ?? {};
    if (!isRecord(entries)) throw new InputError(position, `${path} must be a mapping`);
    for (const [key, value] of Object.entries(entries)) requireText(value, `${path}.${key}`, position);
  }
  return object as Manifest;
}

function required(object: Fields, path: string, position: Position): string {
  requireText(valueAt(object, path), path, position);
  const value = stringAt(object, path);
  if (!value) throw new InputError(position, `${path} is missing`);
  return value;
}

function requireText(value: unknown, path: string, position: Position): void {
  if (value === undefined || value === null || typeof value === 'string') return;
  const hint = isRecord(value) || Array.isArray(value) ? '' : '; put it in quotes';
  throw new InputError(position, `${path} must be text${hint}`);
}
