"use strict";
// A corpus's text reaches the page only as text nodes.
const exhibits = JSON.parse(document.getElementById("exhibits").textContent);
const gravity = (one) => 4 * (one.right.act === false) + 2 * (one.errors > 0) + Object.values(one.right).includes(false);
exhibits.sort((a, b) => gravity(b) - gravity(a));
const filters = document.getElementById("filters");
const SVG = new Set(["svg", "path", "circle", "text", "title"]);

function make(tag, attributes, ...children) {
  const node = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child !== null));
  return node;
}

const percent = (share) => `${(100 * share).toFixed(1)}%`;
const titled = (title, ...nodes) => [make("h3", {}, title), ...nodes];
const scrolled = (node) => make("div", { class: "scroll" }, node);
const marked = (text, wrong) => make("span", { class: wrong ? "wrong" : "" }, text);
const table = (rows, kind = "") =>
  scrolled(make("table", { class: `prose ${kind}` }, rows.map((row) => make("tr", {}, row.map((cell) => make("td", {}, cell))))));

function spectrogram({ bins, shades }) {
  const bytes = atob(shades), width = bytes.length / bins, image = new ImageData(width, bins);
  for (let i = 0; i < bytes.length; i++) {
    const light = 255 - bytes.charCodeAt(i), at = (bins - 1 - (i % bins)) * width + Math.floor(i / bins);
    image.data.set([light, light, 40 + 0.84 * light, 255], 4 * at);
  }
  const canvas = make("canvas", { width, height: bins, role: "img", "aria-label": "mel spectrogram" });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function timedWords({ arcs, times }) {
  return arcs.filter(([, , word, , best]) => best && word).map(([from, to, word]) => [word, times[from], times[to]]);
}

function sound(one) {
  const { mp3, seconds } = one.sound;
  const audio = make("audio", { controls: "", src: `data:audio/mpeg;base64,${mp3}` });
  const playhead = make("div", { class: "playhead" });
  const words = (one.lattice ? timedWords(one.lattice) : []).filter(([, start]) => start < seconds).map(([word, start, end]) => {
    const style = `left:${percent(start / seconds)};width:${percent((Math.min(end, seconds) - start) / seconds)}`;
    return make("span", { style, title: `${word}: ${start} to ${end} s` }, word);
  });
  const picture = make("div", { class: "sound", style: `min-width:${Math.round(150 * seconds)}px` },
    spectrogram(one.sound), playhead, make("div", { class: "times" }, words));
  audio.addEventListener("timeupdate", () => (playhead.style.left = percent(Math.min(audio.currentTime / seconds, 0.995))));
  picture.addEventListener("click", (event) => {
    const box = picture.getBoundingClientRect();
    audio.currentTime = (seconds * (event.clientX - box.left)) / box.width;
    audio.play();
  });
  return [audio, scrolled(picture)];
}

function aligned(pairs) {
  const column = (above, below, kind) => make("div", { class: kind }, make("span", {}, above), make("span", {}, below));
  const columns = pairs.map(([said, heard]) => column(said || "∅", heard || "∅", said === heard ? "" : "wrong"));
  return make("div", { class: "aligned" }, column("said", "heard", "note"), columns);
}

// States stand in columns by their longest path from the start. Each arc takes the first lane that is free.
function lattice({ arcs, times }) {
  const STEP = 96, LANE = 24, depth = times.map(() => 0), lanes = [], rows = new Map([[0, 0]]), drawn = [];
  for (const [from, to] of arcs) depth[to] = Math.max(depth[to], depth[from] + 1);
  const ranked = [...arcs].sort((a, b) => b[4] - a[4] || b[3] - a[3]).map((arc) => {
    const [from, to] = arc, clashes = (spans) => spans.some(([a, b]) => a < depth[to] && depth[from] < b);
    let lane = lanes.findIndex((spans) => !clashes(spans));
    if (lane < 0) lane = lanes.push([]) - 1;
    lanes[lane].push([depth[from], depth[to]]);
    if (!rows.has(to)) rows.set(to, lane);
    return [...arc, lane];
  });
  const x = (state) => 8 + STEP * depth[state], y = (lane) => 16 + LANE * lane, labels = [];
  for (const [from, to, word, posterior, best, lane] of ranked) {
    const [a, b, ya, yb, own] = [x(from), x(to), y(rows.get(from) ?? 0), y(rows.get(to)), y(lane)];
    const d = `M${a} ${ya}C${a + 14} ${ya} ${a + 8} ${own} ${a + 22} ${own}H${b - 22}C${b - 8} ${own} ${b - 14} ${yb} ${b} ${yb}`;
    drawn.push(make("path", { d, class: best ? "best" : "", "stroke-width": 0.6 + 2.4 * posterior }));
    const hint = make("title", {}, `${percent(posterior)}, ${times[from]} to ${times[to]} s`);
    labels.push(make("text", { x: (a + b) / 2, y: own - 4 }, word || "·", hint));
  }
  const states = [...rows].map(([state, lane]) => make("circle", { cx: x(state), cy: y(lane), r: 3 }));
  const size = { class: "lattice", width: 16 + STEP * Math.max(...depth), height: y(lanes.length) };
  return scrolled(make("svg", size, drawn, states, labels));
}

function decision(one) {
  const evidence = (items) => items.map(([text, weight]) => make("div", {}, `${text} `, make("span", { class: "note" }, `${+weight.toPrecision(2)}`)));
  const slots = one.slots.map((s) => `${s.act}(${[s.slot, s.value].filter(Boolean).join(" = ")})`).join(", ");
  return table([
    ["true", one.truth ?? "unlabelled", one.context ? `after ${one.context}` : ""],
    ["final", marked(one.act, one.right.act === false), one.scores.map(([act, p]) => `${act} ${percent(p)}`).join(", ")],
    ...(slots ? [["slots", "", slots]] : []),
    ...one.detectors.map(([name, act, items]) => [name, marked(act, one.right[name] === false), evidence(items)]),
  ], "decision");
}

function show(one, button) {
  for (const other of document.querySelectorAll("#cases button")) other.setAttribute("aria-current", other === button);
  const parts = titled(one.id, make("p", { class: "note" }, `Speaker ${one.speaker}`));
  if (one.text !== null) parts.push(make("p", { class: "transcript" }, one.text));
  if (one.sound) parts.push(...sound(one));
  if (one.pairs) parts.push(...titled(`Aligned with the reference: ${one.errors} error(s)`, aligned(one.pairs)));
  if (one.act) parts.push(...titled("The act, and each detector's evidence for its own", decision(one)));
  if (one.lattice?.arcs.length) {
    parts.push(...titled(`Lattice: the likeliest ${one.lattice.arcs.length} of ${one.lattice.whole} arcs`, lattice(one.lattice)));
  }
  for (const [unit, list] of Object.entries(one.nbest)) {
    parts.push(...titled(`N-best ${unit}`, table(list.map(([text, posterior]) => [percent(posterior), text]))));
  }
  document.getElementById("case").replaceChildren(...parts);
}

function list() {
  const { act, speaker, detector, text, errors } = filters.elements, wanted = text.value.trim().toLowerCase();
  const found = exhibits.filter((one) =>
    (!act.value || [one.truth, one.act].includes(act.value)) &&
    (!speaker.value || one.speaker === speaker.value) &&
    (!detector.value || one.right[detector.value] === false) &&
    (!errors.checked || one.errors > 0) &&
    [one.id, one.text, one.heard].some((own) => own?.toLowerCase().includes(wanted)));
  const buttons = found.map((one) => {
    const verdict = one.right.act === false ? `${one.truth} → ${one.act}` : one.act;
    const facts = [verdict, one.errors && `${one.errors} word error(s)`].filter(Boolean).join("; ");
    const button = make("button", { type: "button", "data-id": one.id }, make("span", {}, one.text || one.heard || one.id),
      make("small", { class: one.right.act === false ? "wrong" : "note" }, facts));
    button.addEventListener("click", () => show(one, button));
    return button;
  });
  document.getElementById("cases").replaceChildren(...buttons.map((button) => make("li", {}, button)));
  document.getElementById("count").textContent = `${found.length} shown`;
  if (found.length) show(found[0], buttons[0]);
  else document.getElementById("case").replaceChildren();
}

const choices = { act: (one) => [one.truth, one.act], speaker: (one) => [one.speaker], detector: (one) => Object.keys(one.right) };
for (const [name, of] of Object.entries(choices)) {
  const values = [...new Set(exhibits.flatMap(of))].filter(Boolean).sort();
  filters.elements[name].append(new Option("any", ""), ...values.map((value) => new Option(value, value)));
}
filters.addEventListener("input", list);
filters.addEventListener("submit", (event) => event.preventDefault());
list();
