// The conventions by which a field names another object.

import { type Fields, isRecord } from './fields.ts';

/** Fields that hold a name or `{name}`, by the end of their key. Pod templates in custom kinds use them too. */
const KNOWN_FIELDS: [key: RegExp, kind: string][] = [
  [/(^s|S)ecret(Name|s)?$/, 'Secret'],
  [/(^c|C)onfigMap(Name|s)?$/, 'ConfigMap'],
  [/(^s|S)erviceAccount(Name)?$/, 'ServiceAccount'],
  [/^(claimName|persistentVolumeClaimName)$/, 'PersistentVolumeClaim'],
  [/^(volumeName|persistentVolumeName)$/, 'PersistentVolume'],
  [/^service$/, 'Service'],
  [/^storageClassName$/, 'StorageClass.storage.k8s.io'],
  [/^ingressClassName$/, 'IngressClass.networking.k8s.io'],
  [/^priorityClassName$/, 'PriorityClass.scheduling.k8s.io'],
  [/^runtimeClassName$/, 'RuntimeClass.node.k8s.io'],
  [/^volumeAttributesClassName$/, 'VolumeAttributesClass.storage.k8s.io'],
  [/^resourceClaimName$/, 'ResourceClaim.resource.k8s.io'],
  [/^resourceClaimTemplateName$/, 'ResourceClaimTemplate.resource.k8s.io'],
  [/^deviceClassName$/, 'DeviceClass.resource.k8s.io'],
  [/^gatewayClassName$/, 'GatewayClass.gateway.networking.k8s.io'],
];
const REFERENCE_KEY = /^(.+?)(Key)?(Ref|Reference)s?$/;
/** These say what the Secret holds, or that it is an object, and so cannot mean a literal. */
const SECRET_OBJECT = /^existing|(pull|tls|cert|certificate|credentials?|config|password)Secrets?$/i;

const ANY_REFERENCE = new RegExp([...KNOWN_FIELDS.map(([{ source }]) => source), '.(Ref|Reference)s?$'].join('|'));

export function isReferenceKey(key: string): boolean {
  return ANY_REFERENCE.test(key);
}

/** As `Kind.group`. */
export function kindNamedBy(key: string): string | undefined {
  return KNOWN_FIELDS.find(([pattern]) => pattern.test(key))?.[1];
}

/** `credentialsSecret`, of `credentialsSecretRef`. */
export function referenceStemOf(key: string): string | undefined {
  return REFERENCE_KEY.exec(key)?.[1];
}

/** Text under such a key, like `webhookSecret`, is the name of a Secret for one operator and the secret itself for another. */
export function isAmbiguousSecretKey(key: string): boolean {
  return /(^s|S)ecrets?$/.test(key) && !SECRET_OBJECT.test(key);
}

/** Most kinds, and Secrets among them, take only such names. */
export function isDnsName(text: string): boolean {
  return text.length <= 253 && /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/.test(text);
}

function isName(value: unknown): value is string {
  return typeof value === 'string' && isDnsName(value);
}

export interface AnnotationReference {
  kind: 'Secret' | 'ConfigMap' | 'ServiceAccount';
  namespace: string | undefined;
  name: string;
  keys: [name: string, namespace: string];
}

const ANNOTATED_KINDS = { secret: 'Secret', configmap: 'ConfigMap', serviceaccount: 'ServiceAccount' } as const;
const NAME_ANNOTATION = /(secret|config-?map|service-?account)(?:-?ref)?[-._]?name$/i;

export function mayBeNamedInAnnotations(kind: string): boolean {
  return Object.values<string>(ANNOTATED_KINDS).includes(kind);
}

/** Pairs such as `example.com/deletion-secret-name` and `example.com/deletion-secret-namespace`. */
export function annotationReferencesIn(annotations: Fields = {}): AnnotationReference[] {
  return namesIn(annotations).filter(({ namespace }) => namespace !== undefined);
}

/** A class of storage or of snapshots names its driver's Secrets in the same way, but may leave the namespace to each claim. */
export function parameterReferencesIn({ parameters }: Fields): AnnotationReference[] {
  return isRecord(parameters) ? namesIn(parameters) : [];
}

function namesIn(entries: Fields): AnnotationReference[] {
  return Object.entries(entries).flatMap(([key, name]) => {
    const word = NAME_ANNOTATION.exec(key)?.[1]?.replace('-', '').toLowerCase();
    if (!word || !isName(name)) return [];
    const namespace = [entries[`${key}space`]].find(isName);
    return { kind: ANNOTATED_KINDS[word as keyof typeof ANNOTATED_KINDS], namespace, name, keys: [key, `${key}space`] };
  });
}
