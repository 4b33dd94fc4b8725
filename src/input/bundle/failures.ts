// Each tool's record of the reads that failed while it gathered.
import { isRecord } from '../../model/fields.ts';
import type { Role } from './layouts.ts';

export interface FailedRead {
  /** As the record has it. Left out: it does not say. */
  resource?: string;
  namespace?: string;
  message: string;
}

type Source = Extract<Role, { type: 'failures' }>;

const RANCHER =
  /^Failed to (?:get|parse objects received from) \/(?:api|apis\/([^/]+))\/[^/]+\/(?:namespaces\/([^/]+)\/)?(\S+): (.*)$/;
const DENIED =
  /(\S+)(?: "[^"]*")? is forbidden: User "[^"]*" cannot (?:list|get) resource "[^"]*" in API group "[^"]*"(?: in the namespace "([^"]+)")?(?: at the cluster scope)?/g;
const SKIPPED = /skipping gathering ([\w.-]+)\S* due to error: (.*?)(?=, skipping gathering |\]?$)/g;
/** No failure: what was asked for is not there, or is no list. */
const HARMLESS =
  /doesn't have a resource type|not found$|does not allow this method|could not find the requested resource/;

export function failedReadsIn(text: string, source: Source): FailedRead[] {
  switch (source.layout) {
    case 'troubleshoot':
      return ofTroubleshoot(text, source);
    case 'rancher':
      return text.split('\n').flatMap(ofRancher);
    case 'must-gather':
      return text.split('\n').flatMap(ofMustGather);
  }
}

/** A list of messages, or a map to them: from namespaces or, for custom resources, from the names of CRDs. */
function ofTroubleshoot(text: string, { resource, namespace }: Source): FailedRead[] {
  const value = parsed(text);
  if (!isRecord(value))
    return [value ?? []].flat().map((message) => ({ resource, namespace, message: String(message) }));
  return Object.entries(value).map(([key, said]) => {
    const message = String(said);
    if (resource !== 'custom-resources') return { resource, namespace: key, message };
    const [definition, within] = key.split('/');
    return { resource: key.includes('.') ? definition : resource, namespace: within, message };
  });
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text.trim() || undefined;
  }
}

function ofRancher(line: string): FailedRead[] {
  const [, group, namespace, plural, message = line] = RANCHER.exec(line) ?? [];
  // It asks for every subresource too.
  if (line.trim() === '' || plural?.includes('/') || (plural && HARMLESS.test(message))) return [];
  const resource = plural
    ? [plural, group].filter(Boolean).join('.')
    : /get log for pod/.test(line)
      ? 'pods/log'
      : undefined;
  return [{ resource, namespace, message }];
}

function ofMustGather(line: string): FailedRead[] {
  const denied = [...line.matchAll(DENIED)].map(([message, resource, namespace]) => ({
    resource: resource?.replace(/^\W+/, ''),
    namespace,
    message,
  }));
  const skipped = [...line.matchAll(SKIPPED)].map(([, resource, message = '']) => ({ resource, message }));
  const error = /\bError from server\b.*/.exec(line)?.[0];
  const all = [...denied, ...skipped.filter(({ message }) => !message.includes(' is forbidden: '))];
  return (all.length === 0 && error ? [{ message: error }] : all).filter(({ message }) => !HARMLESS.test(message));
}
