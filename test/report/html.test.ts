import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { renderHtml } from '../../src/report/html/document.ts';
import { findChromium, launchBrowser } from '../support/browser.ts';
import { finding, large, ref, report, reportSaying, stuckNamespace, teardown } from '../support/reports.ts';

const folder = mkdtempSync(join(tmpdir(), 'unmoor-html-'));
let browser: Browser;
let pages = 0;

// Long, because the first run may have to install the browser.
beforeAll(async () => {
  browser = await launchBrowser();
}, 900_000);

afterAll(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

/** Opens the report as a saved file. `trouble` collects errors, dialogs and requests for anything else. */
async function open(shown, { edit = (source) => source, ...options } = {}) {
  const file = join(folder, `${pages++}.html`);
  writeFileSync(file, edit(renderHtml(shown)));
  const url = pathToFileURL(file).href;
  const page = await browser.newPage(options);
  const trouble = [];
  for (const event of ['pageerror', 'console', 'dialog'])
    page.on(event, (what) => trouble.push(what.text?.() ?? event));
  page.on('request', (request) => request.url() === url || trouble.push(request.url()));
  await page.goto(url);
  return { page, trouble };
}

/** Boxes that overlap, and text that leaves its box. */
function layoutFaults(page) {
  return page.evaluate(() => {
    const nodes = [...document.querySelectorAll('.node')];
    const boxes = nodes.map((node) => node.querySelector('rect').getBoundingClientRect());
    const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const spills = (node, box) =>
      [...node.querySelectorAll('text')].some((text) => text.getBoundingClientRect().right > box.right);
    const faulty = nodes.filter(
      (node, index) => spills(node, boxes[index]) || boxes.some((box) => meet(box, boxes[index])),
    );
    const tooWide = document.documentElement.scrollWidth > window.innerWidth;
    return [...faulty.map((node) => node.textContent), ...(tooWide ? ['the page scrolls sideways'] : [])];
  });
}

test('names its target and cluster, starts with the impact, and fits a long chain to the window', async () => {
  const target = ref('Namespace', 'shop');
  const chain = Array.from({ length: 7 }, (_, index) => ref('Link', `a-rather-long-name-${index}`, 'shop'));
  const { page } = await open({
    ...teardown,
    targets: [target],
    cluster: { context: 'prod', server: 'https://prod.example' },
    impact: [{ effect: 'deleted', object: target, objects: [target], count: 1, reason: 'asked', restorable: true }],
    findings: [finding({ chain })],
  });
  expect(await page.title()).toMatch(/^Namespace shop: /);
  expect(await page.textContent('h1 + p')).toContain('context prod (https://prod.example)');
  expect(await page.textContent('h2')).toBe('Impact');
  const scrolls = (figures) => figures.filter((figure) => figure.scrollWidth > figure.clientWidth).length;
  expect(await page.$$eval('figure', scrolls)).toBe(0);
});

test('draws the chain, and copies a command exactly', async () => {
  const { page, trouble } = await open(stuckNamespace, { permissions: ['clipboard-read', 'clipboard-write'] });
  expect(await page.textContent('h1')).toBe('Namespace shop is stuck. Clear these 2 problems in order.');
  expect(await page.locator('.node text:first-of-type').allTextContents()).toEqual([
    'Namespace',
    'PersistentVolumeClaim',
    'Pod',
    '[1] node-unreachable (certain)',
    '5,000 Records',
    '[2] controller-gone (likely)',
  ]);
  expect(await page.locator('.edge').count()).toBe(5);
  expect(await layoutFaults(page)).toEqual([]);

  await page.click('#finding-2 button');
  await page.getByText('Copied').waitFor();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(
    stuckNamespace.findings[1].remedies[1].command,
  );
  expect(trouble).toEqual([]);
});

test('draws waves from top to bottom, fits a phone, and reads without scripts', async () => {
  const { page } = await open(teardown, { javaScriptEnabled: false, viewport: { width: 360, height: 700 } });
  const tops = await Promise.all((await page.locator('.node').all()).map(async (node) => (await node.boundingBox()).y));
  expect(tops[0] < tops[1] && tops[1] < tops[2]).toBe(true);
  expect(await page.locator('.step:visible').count()).toBe(4);
  expect(await page.isVisible('#filters')).toBe(false);
  expect(await layoutFaults(page)).toEqual([]);
});

test('stays small with 25,000 objects and 400 findings, which can be filtered and reached from the picture', async () => {
  const { page, trouble } = await open(large);
  const shown = () => page.locator('.finding:not([hidden])').count();
  expect(await layoutFaults(page)).toEqual([]);
  expect(await page.locator('.step').count()).toBe(20);
  expect(await page.textContent('figure + p')).toContain('The first 15 findings are drawn');
  expect(await shown()).toBe(400);

  await page.selectOption('[name=cause]', 'orphan');
  expect(await shown()).toBe(80);
  await page.fill('[type=search]', 'OWNER token-395');
  expect(await shown()).toBe(1);
  expect(await page.textContent('output')).toBe('1 of 420');

  await page.click('a[href="#finding-8"]');
  expect(await page.isVisible('#finding-8 dl')).toBe(true);
  expect(trouble).toEqual([]);
});

test.each(['light', 'dark'])('text has enough contrast in %s mode', async (colorScheme) => {
  const { page } = await open({ ...stuckNamespace, steps: teardown.steps }, { colorScheme });
  const { background, colours } = await page.evaluate(() => ({
    background: getComputedStyle(document.body).backgroundColor,
    colours: [...document.querySelectorAll('h1, p, b, dt, code, text, .status')].map((element) => {
      const style = getComputedStyle(element);
      return element.tagName === 'text' ? style.fill : style.color;
    }),
  }));
  const luminance = (colour) => {
    const [red, green, blue] = colour.match(/\d+/g).map((level) => ((level / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  expect(luminance(background) < 0.5).toBe(colorScheme === 'dark');
  for (const colour of new Set(colours)) {
    const ratio = luminance(colour) / luminance(background);
    expect(Math.max(ratio, 1 / ratio), colour).toBeGreaterThan(4.5);
  }
});

test('hostile text is shown as text', async () => {
  const hostile = `"'></title></svg></script><img src=x onerror=alert(1)><!-- &lt; ${'W'.repeat(300)}`;
  const elementsOf = ({ page }) =>
    page.$$eval('*', (all) => all.map((one) => `${one.tagName} ${one.getAttributeNames()}`));
  const attacked = await open(reportSaying(hostile));
  expect(await elementsOf(attacked)).toEqual(await elementsOf(await open(reportSaying('plain'))));
  expect(await attacked.page.textContent('.command code')).toBe(hostile);
  expect(await layoutFaults(attacked.page)).toEqual([]);
  expect(attacked.trouble).toEqual([]);
});

test('the policy would stop a script that got into the page', async () => {
  const edit = (source) => source.replace('<main>', '<script>document.title = "ran"</script><main>');
  const { page, trouble } = await open(report(), { edit });
  expect(await page.title()).toBe('No problem found.');
  expect(trouble).toEqual([expect.stringContaining('Content Security Policy')]);
});

test('a missing browser is installed if that can be done, and else explained', () => {
  const sources = { env: { PATH: folder }, elsewhere: [] };
  const failing = ['/bin/sh', '-c', 'echo offline >&2; exit 1'];
  expect(() => findChromium({ ...sources, installers: [failing] })).toThrow(/offline\n.*UNMOOR_TEST_CHROMIUM/);
  const working = ['/bin/sh', '-c', ': > "$PATH/chromium"'];
  expect(findChromium({ ...sources, installers: [failing, working] })).toBe(join(folder, 'chromium'));
});
