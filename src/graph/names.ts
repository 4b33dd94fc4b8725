/** Words that say nothing about which controller is meant. */
const GENERIC = new Set(
  `app apps cleanup cloud com controller controllers default delete deletion dev domain example finalize finalizer finalizers
   github internal kube kubernetes k8s latest local main manager net operator org protect protection resource
   resources permissions rights role binding rolebinding clusterrole clusterrolebinding service sigs system x-k8s leader election lock`.split(
    /\s+/,
  ),
);

/** Field managers that belong to a library, a person's tool or the server. */
const ANONYMOUS_MANAGER =
  /^(manager|main|controller|controller-manager|operator|app|node|undici|unknown|go-http-client|openapi-generator|fabric8.*|okhttp|kopf|python.*|kubectl.*|helm|curl|unmoor.*|v\d+|before-first-apply|ancient-changes)$/i;

export function isTellingManager(manager: string | undefined): manager is string {
  return Boolean(manager) && !ANONYMOUS_MANAGER.test(manager ?? '');
}

function wordsOf(text: string): string[] {
  return text
    .toLowerCase()
    .split(/[^a-z0-9]+/)
    .filter(Boolean);
}

function isGeneric(word: string): boolean {
  return GENERIC.has(word) || GENERIC.has(singular(word));
}

function singular(word: string): string {
  return word.replace(/s$/, '');
}

/** Two letters say little, unless they are a name like `s3` and no version. */
function isTelling(word: string): boolean {
  return (word.length > 2 || /^[^v\d]\d$/.test(word)) && !isGeneric(word);
}

/** The parts of a finalizer that could be a name: `acme` and `cert-manager` in `acme.cert-manager.io/finalizer`. */
export function phrasesOf(finalizer: string): string[] {
  return [...new Set(finalizer.toLowerCase().split(/[./]/))].filter((part) => wordsOf(part).some(isTelling));
}

/** 2 when a name holds the whole phrase, 1 when it holds a telling word of it, else 0. */
export function likeness(phrase: string, names: readonly string[]): number {
  const wanted = wordsOf(phrase).map(singular);
  const telling = wordsOf(phrase)
    .filter((word) => word.length > 3 && !isGeneric(word))
    .map(singular);
  let best = 0;
  for (const name of names) {
    const words = wordsOf(name).map(singular);
    if (spells(words, wanted.join(''))) return 2;
    if (telling.some((word) => words.includes(word))) best = 1;
  }
  return best;
}

/** Whether one of the names holds the whole of one of the phrases. */
export function spellsAny(phrases: readonly string[], names: readonly string[]): boolean {
  return phrases.some((phrase) => likeness(phrase, names) === 2);
}

/** Whether any telling word is in both lists, on its own or run together with others: `calico` is in `projectcalico`. */
export function shareWord(names: readonly string[], others: readonly string[]): boolean {
  const telling = (texts: readonly string[]): string[] =>
    texts.flatMap(wordsOf).filter((word) => isTelling(word) && !/^v?\d/.test(word));
  const holds = (word: string, part: string): boolean => word === part || (part.length > 4 && word.includes(part));
  const words = telling(others);
  return telling(names).some((one) => words.some((other) => holds(one, other) || holds(other, one)));
}

export function isControllerName(name: string): boolean {
  return /controller|operator|manager/.test(name);
}

const COMPANION =
  /(?:^|-)(webhooks?(-server)?|admission(-controller|-webhooks?)?|cainjector|cert-controller|dashboard|ui|exporter|metrics(-\w+)?)$/;

/** Whether a workload is named as something that ships beside a controller, and the finalizer is not named for that. */
export function isCompanionName(name: string, phrases: readonly string[]): boolean {
  const job = COMPANION.exec(name)?.[1];
  return job !== undefined && likeness(job, phrases) < 2;
}

/** Whether some run of the words spells the text, so that `cert-manager` is found in `certmanager-controller`. */
function spells(words: readonly string[], text: string): boolean {
  return words.some((_, start) => {
    let run = '';
    for (const word of words.slice(start)) {
      run += word;
      if (run.length >= text.length) break;
    }
    return run === text;
  });
}

/** Whether two names are one, give or take words like `controller` and `role`. */
export function isSameName(a: string, b: string): boolean {
  const core = (name: string): string =>
    wordsOf(name)
      .filter((word) => !isGeneric(word))
      .map(singular)
      .join('');
  return core(a) !== '' && core(a) === core(b);
}

/** Whether the name ends with the other, as it does when a release's name is put before it. */
export function endsWithName(name: string, other: string): boolean {
  const words = wordsOf(name);
  return words.some((_, start) => isSameName(words.slice(start).join('-'), other));
}

/** Whether the name is the manager's, but with another job in place of the one that the finalizer is named for. */
export function isSiblingName(name: string, manager: string, phrases: readonly string[]): boolean {
  const wanted = wordsOf(manager);
  const words = wordsOf(name).slice(-wanted.length);
  const [job = '', ...more] = wanted.filter((word, at) => word !== words[at]);
  const isOfVendor = wanted.indexOf(job) > 0 && isTelling(wanted[0] ?? '');
  return (
    isOfVendor && more.length === 0 && words.length === wanted.length && isTelling(job) && spellsAny([job], phrases)
  );
}

/** Whether the name has every word of the other. */
export function hasWordsOf(name: string, other: string): boolean {
  const words = wordsOf(name);
  return wordsOf(other).every((word) => words.includes(word));
}

/** A quick test that lets through at least the names that resemble one of these. */
export function mentions(texts: readonly string[]): (names: readonly string[]) => boolean {
  const stems = texts.flatMap(wordsOf).flatMap((word) => (isTelling(word) ? singular(word) : []));
  return (names) => {
    const text = names.join(' ').replaceAll('-', '');
    return stems.some((stem) => text.includes(stem));
  };
}

/** A sidecar's Lease spells out the driver. A workload has its first telling part: `ebs` of `ebs.csi.aws.com`. */
export function isNamedForDriver(name: string, driver: string): boolean {
  const [first = driver] = phrasesOf(driver).filter((phrase) => phrase !== 'csi');
  return spellsAny([driver, first], [name]);
}
