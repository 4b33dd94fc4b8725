// The page's only style and script. Neither holds anything from a cluster, so the policy can admit them by their hash.

export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #fff; --panel: #f6f8fa; --text: #1f2328; --muted: #59636e; --line: #c8d1da; --link: #0860ca;
  --bad: #c21f2b; --unsure: #8a5c00; --good: #1a7435;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1318; --panel: #191f27; --text: #e4e9ef; --muted: #9ba6b2; --line: #3d4651; --link: #6cb2ff;
    --bad: #ff857d; --unsure: #e3b341; --good: #56d068;
  }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body {
  max-width: 84rem; margin: 0 auto; padding: 1.5rem; background: var(--page); color: var(--text);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere;
}
.bad { --tone: var(--bad); } .unsure { --tone: var(--unsure); } .good { --tone: var(--good); }
h1 { margin: 0; padding-left: .75rem; border-left: 5px solid var(--tone, var(--line)); font-size: 1.4rem; }
h2 { margin: 2rem 0 .6rem; font-size: 1.1rem; }
h3 { margin: 1rem 0 .3rem; font-size: .95rem; }
p, ul, dl { margin: .4rem 0; }
ul { padding-left: 1.2rem; } li + li { margin-top: .5rem; }
dl { display: grid; grid-template-columns: 6.5rem minmax(0, 1fr); gap: .15rem .75rem; } dd { margin: 0; }
dt, .muted { color: var(--muted); }
figure { margin: 0; padding: 1rem; overflow: auto; border: 1px solid var(--line); border-radius: 8px; }
svg { display: block; max-width: 100%; height: auto; font: 12px var(--mono); }
.node rect { fill: var(--panel); stroke: var(--tone, var(--line)); stroke-width: 1.5; }
.node text { fill: var(--text); white-space: pre; }
.node text:first-of-type { fill: var(--tone, var(--text)); font-weight: bold; }
a:hover .node rect, a:focus .node rect { stroke-width: 3; }
.edge { fill: none; stroke: var(--muted); } .arrow { fill: var(--muted); }
#filters {
  position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; gap: .5rem; align-items: center;
  margin-top: 1.5rem; padding: .6rem 0; background: var(--page);
}
#filters input { flex: 1 1 14rem; }
input, select, button {
  max-width: 100%; padding: .3rem .6rem; border: 1px solid var(--line); border-radius: 6px;
  background: var(--panel); color: inherit; font: inherit;
}
button, summary { cursor: pointer; }
.finding {
  margin: .5rem 0; padding: .5rem .9rem; scroll-margin-top: 4rem;
  border: 1px solid var(--line); border-left: 4px solid var(--tone); border-radius: 6px;
}
.finding:target { outline: 2px solid var(--link); }
.finding[open] > summary { margin-bottom: .6rem; }
summary b, .status { color: var(--tone, var(--link)); font-weight: 600; }
.command { display: flex; gap: .5rem; align-items: start; margin: .3rem 0; }
.command button { flex: none; min-width: 5rem; }
code { font: 13px/1.6 var(--mono); }
.command code {
  flex: 1; min-width: 0; padding: .4rem .6rem; overflow-x: auto; white-space: pre;
  border-radius: 6px; background: var(--panel);
}
.leak b { color: var(--unsure); }
.step { display: grid; grid-template-columns: 6.5rem minmax(0, 1fr); padding: .35rem 0; border-top: 1px solid var(--line); }
.step p { margin: 0; } .step code { display: block; white-space: pre-wrap; }
@media print { #filters, button { display: none; } .command code { white-space: pre-wrap; } }
`;

export const SCRIPT = `
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const filters = document.getElementById('filters');
const items = all('.finding, .step').map((element) => ({ element, text: element.textContent.toLowerCase() }));

function applyFilters() {
  const words = filters.querySelector('input').value.toLowerCase().split(/\\s+/);
  const chosen = all('select', filters).filter((select) => select.value);
  for (const { element, text } of items) {
    const fits = chosen.every(({ name, value }) => element.dataset[name] === value);
    element.hidden = !fits || !words.every((word) => text.includes(word));
  }
  for (const group of all('.filtered')) group.hidden = !group.querySelector(':is(.finding, .step):not([hidden])');
  const shown = items.filter(({ element }) => !element.hidden).length;
  filters.querySelector('output').textContent = shown + ' of ' + items.length;
}

function reveal(hash) {
  const finding = document.getElementById(hash.slice(1));
  if (!finding?.matches('.finding')) return;
  if (finding.hidden) {
    for (const control of all('input, select', filters)) control.value = '';
    applyFilters();
  }
  finding.open = true;
}

async function copy(button) {
  const code = button.previousElementSibling;
  let copied = true;
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    // A ticket's preview frame may withhold the clipboard.
    getSelection().selectAllChildren(code);
    copied = document.execCommand('copy');
  }
  button.textContent = copied ? 'Copied' : 'Selected';
  setTimeout(() => { button.textContent = 'Copy'; }, 2000);
}

for (const control of all('#filters, .command button')) control.hidden = false;
filters?.addEventListener('input', applyFilters);
if (filters) applyFilters();
reveal(location.hash);
document.addEventListener('click', ({ target }) => {
  if (target.matches('.command button')) copy(target);
  const link = target.closest('a');
  if (link) reveal(link.getAttribute('href'));
});
`;
