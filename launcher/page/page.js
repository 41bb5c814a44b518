"use strict";
// Text from a job only ever becomes a text node, or is drawn.
const byId = id => document.getElementById(id);
const embedded = JSON.parse(byId("state").textContent);
const address = new URLSearchParams(location.search);
let story = null, cluster = null, gone = false;
const taskList = {page: 0, show: "all"};
const stageColours = ["#3b7dd8", "#2e9e6b", "#8d62d9", "#1aa3b8", "#c2589c"], red = "#d6453d", amber = "#d98a12", grey = "#98a2b3";

function element(spec, properties, ...children) {
  const [tag, ...classes] = spec.split("."), node = document.createElement(tag), {style, ...rest} = properties ?? {};
  node.classList.add(...classes);
  Object.assign(node, rest);
  Object.assign(node.style, style);
  node.append(...children.flat().filter(child => child != null && child !== false));
  return node;
}
const make = (spec, ...children) => element(spec, null, ...children);
const count = n => (n ?? 0).toLocaleString("en");
const percent = fraction => Math.round(100 * fraction) + "%";
const seconds = s => s < 1 ? (s * 1000).toFixed(s < .01 ? 1 : 0) + " ms" : s < 120 ? s.toFixed(1) + " s" : s < 7200 ? (s / 60).toFixed(1) + " min" : (s / 3600).toFixed(1) + " h";
function bytes(n = 0) {
  const power = Math.max(0, Math.min(5, Math.floor(Math.log10(n || 1) / 3))), value = n / 1000 ** power;
  return value.toFixed(power && value < 10 ? 1 : 0) + " " + ["B", "kB", "MB", "GB", "TB", "PB"][power];
}
const badge = state => element("span", {className: "state " + state}, state);
const fill = (fraction, background) => element("span", {style: {width: 100 * fraction + "%", background}});
const bar = (fraction, colour = stageColours[0]) => make("span.bar", fill(fraction, colour));
const card = (title, ...children) => make("section", title && make("h2", title), ...children);
const nothing = text => card(null, make("p.faint", text));
const legend = entries => make("p.legend.faint", entries.map(([name, background]) => make("span", element("span.key", {style: {background}}), name)));
const colourOf = stage => stageColours[(stage - 1) % stageColours.length];
const allAttempts = () => story.attempts.concat(story.running ?? []);

// A heading that starts with # is over numbers, and one with ~ over text that may wrap.
function table(headings, rows) {
  const kind = i => ({"#": ".number", "~": ".prose"})[headings[i][0]] ?? "";
  return make("table", make("tr", headings.map((h, i) => make("th" + kind(i), h.replace(/^[#~]/, "")))),
    rows.map(row => make("tr", row.map((cell, i) => make("td" + kind(i), cell)))));
}

function chart(height, draw) {
  const width = byId("view").clientWidth - 82, scale = height > 8000 ? 1 : devicePixelRatio;
  const canvas = element("canvas", {width: width * scale, height: height * scale}), pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  pen.font = "12px system-ui, sans-serif";
  draw({width, canvas,
    box(x, y, w, h, colour) { pen.fillStyle = colour; pen.fillRect(x, y, w, h); },
    label(text, x, y, align = "left") { pen.fillStyle = "#7b8597"; pen.textAlign = align; pen.fillText(text, x, y); },
  });
  return canvas;
}

function overview() {
  const c = story.counters, stages = story.stages, figure = (value, name) => make("div", make("b", value), make("span.faint", name));
  const busy = stages.reduce((sum, s) => sum + s.busy, 0), span = Math.max(0, ...stages.map(s => s.end - stages[0].start));
  const all = Math.max(span * story.hosts.reduce((sum, h) => sum + h.cpus, 0), busy, 1e-9);
  const disk = Math.min((c.disk_wait_us ?? 0) / 1e6, busy), network = Math.min((c.network_wait_us ?? 0) / 1e6, busy - disk);
  const shares = [["computing", busy - disk - network, stageColours[0]], ["disk", disk, amber], ["network", network, stageColours[2]], ["idle", all - busy, grey]];
  return [
    story.error && make("section.error", make("h2", "Why it ended"), make("pre", story.error)),
    card(null, make("div.figures", figure(seconds(story.seconds), "time"), figure(bytes(c.input_bytes), "read"), figure(bytes(c.shuffle_bytes), "shuffled"),
      figure(bytes(c.spilled_bytes), "spilled"), figure(bytes(c.output_bytes), "written"), figure(count(c.tasks), "tasks"), figure(count(c.failed_attempts), "retries"))),
    ...(story.findings ?? []).map(text => make("section.finding", make("p", make("b", text.slice(0, text.indexOf(":") + 1)), text.slice(text.indexOf(":") + 1)))),
    card("Stages", table(["stage", "progress", "#tasks", "#time", "#read", "#records out", "#bytes out"], stages.slice(-200).map(s => [
      s.name, bar(s.fraction, colourOf(s.id)), `${count(s.done)} of ${count(s.tasks)}`, seconds(s.end - s.start), s.counters.input_bytes ? bytes(s.counters.input_bytes) : "",
      count(s.counters.shuffle_records || s.counters.output_records), bytes(s.counters.shuffle_bytes || s.counters.output_bytes)]))),
    card("Where the threads' time went", make("span.bar.wide", shares.map(([, time, colour]) => fill(time / all, colour))),
      legend(shares.map(([name, time, colour]) => [`${name} ${percent(time / all)}`, colour]))),
  ];
}

function timeline() {
  const attempts = allAttempts(), lanes = story.hosts.map(() => 1), left = 110, end = Math.max(story.seconds, 1e-3);
  for (const a of attempts) lanes[a.h] = Math.max(lanes[a.h], a.l + 1);
  const total = lanes.reduce((a, b) => a + b, 0), lane = Math.max(Math.min(26, 620 / total), Math.min(2, 12000 / total)), gap = lanes.length > 100 ? 2 : 10;
  let height = 24;
  const tops = lanes.map(n => (height += n * lane + gap) - n * lane - gap);
  const colour = a => a.x === "failed" || a.x === "lost" ? red : a.x === "abandoned" ? grey : colourOf(a.s);
  return card("Each thread of each host", chart(height, ({width, canvas, box, label}) => {
    const x = time => left + time / end * (width - left - 30), power = 10 ** Math.floor(Math.log10(end / 6));
    const step = power * [1, 2, 5, 10].find(m => end / (power * m) <= 10);
    for (let time = 0; time <= end; time += step) {
      box(x(time), 18, 1, height, "#98a2b333");
      label(time ? seconds(time) : "0", x(time), 12, "center");
    }
    story.hosts.forEach((h, i) => lanes[i] * lane + gap >= 12 && label(h.name.slice(0, 16), 0, tops[i] + lanes[i] * lane / 2 + 3));
    for (const a of attempts) box(x(a.a), tops[a.h] + a.l * lane, Math.max(x(a.z) - x(a.a) - 1, .6), lane - (lane > 4 ? 2 : 0), colour(a));
    canvas.onmousemove = ({offsetX, offsetY}) => {
      const a = attempts.find(a => x(a.a) <= offsetX && offsetX <= x(a.z) + 1 && Math.floor((offsetY - tops[a.h]) / lane) === a.l);
      canvas.title = a ? `task ${a.t} of stage ${a.s}: ${seconds(a.z - a.a)} ${a.x ?? ""}` : "";
    };
  }), legend([...story.stages.slice(0, stageColours.length).map(s => [s.name, colourOf(s.id)]), ["failed or lost", red], ["abandoned", grey]]));
}

function tasks() {
  const perPage = 50, {show} = taskList, attempts = allAttempts().filter(a => show === "running" ? a.x === show : show !== "unsuccessful" || a.x && a.x !== "running");
  if (show === "slowest") attempts.sort((a, b) => b.z - b.a - (a.z - a.a));
  const pages = Math.max(Math.ceil(attempts.length / perPage), 1), page = Math.min(taskList.page, pages - 1);
  const turn = (text, to) => element("button", {disabled: to < 0 || to >= pages, onclick() { taskList.page = to; render(); }}, text);
  return card(null,
    element("select", {ariaLabel: "which attempts", onchange() { Object.assign(taskList, {show: this.value, page: 0}); this.blur(); render(); }},
      ["all", "slowest", "unsuccessful", "running"].map(name => element("option", {selected: name === show}, name))),
    turn("previous", page - 1), turn("next", page + 1), make("span.faint", `${count(attempts.length)} attempts, page ${count(page + 1)} of ${count(pages)}`),
    table(["#stage", "#task", "host", "#input", "#start", "#time", "state", "~error"], attempts.slice(page * perPage, (page + 1) * perPage).map(a =>
      [count(a.s), String(a.t), story.hosts[a.h].name, bytes(a.b), seconds(a.a), seconds(a.z - a.a), badge(a.x ?? "succeeded"), make("pre", a.e ?? "")])));
}

function partitions() {
  const shuffles = story.stages.filter(s => s.parts).slice(-10);
  return shuffles.length ? shuffles.map(s => {
    const sorted = s.parts.toSorted((a, b) => a - b), median = sorted[(sorted.length - 1) >> 1], most = sorted.at(-1) || 1;
    return card(`${s.name}: ${count(s.parts.length)} partitions, median ${bytes(median)}, largest ${bytes(most)}`, chart(190, ({width, box, label}) => {
      const each = Math.min((width - 70) / s.parts.length, 90), y = size => 168 - size / most * 156;
      for (const level of [0, most / 2, most]) {
        box(70, y(level), width, 1, "#98a2b333");
        label(bytes(level), 60, y(level) + 4, "right");
      }
      s.parts.forEach((size, i) => {
        box(70 + i * each, y(size), Math.max(each * .85, 1), 168 - y(size), size > 2 * median ? amber : colourOf(s.id));
        if (i % Math.ceil(44 / each) === 0) label(i, 70 + (i + .42) * each, 185, "center");
      });
    }), s.hot_keys && table(["~hottest keys", "#partition", "#records, about", "#share", " "],
      s.hot_keys.slice(0, 10).map(k => [k.key, String(k.part), count(k.records), percent(k.records / s.records), bar(k.records / s.records, amber)])));
  }) : nothing("No shuffle has been made yet.");
}

function shuffle() {
  const hosts = story.hosts, most = Math.max(0, ...hosts.slice(0, 64).flatMap(h => Object.values(h.fetched)));
  if (!most) return nothing("Nothing has been fetched yet. With over 64 hosts, pairs are not counted.");
  return card("Bytes that each host, on the left, has read from each", make("table.matrix", make("tr", make("th"), hosts.map(h => make("th", h.name))),
    hosts.map(to => make("tr", make("th", to.name), hosts.map(from => {
      const n = Object.hasOwn(to.fetched, from.name) ? to.fetched[from.name] : 0;
      return element("td", {title: bytes(n), style: {background: `rgb(59 125 216 / ${.05 + .55 * n / most})`}}, hosts.length <= 12 && bytes(n));
    })))));
}

function hosts() {
  const sums = story.hosts.map(() => ({tasks: 0, failed: 0, busy: 0}));
  for (const a of allAttempts()) {
    sums[a.h][a.x === "failed" ? "failed" : "tasks"]++;
    sums[a.h].busy += a.z - a.a;
  }
  return card(null, table(["host", "state", "#container", "#CPUs", "#memory", "#peak", "#attempts", "#failed", "busy", "~ "], story.hosts.map((h, i) => [
    h.name + (h.rack ? ` (${h.rack})` : ""), badge(h.lost ? "lost" : "up"), String(h.container), count(h.cpus), bytes(h.memory), h.peak ? bytes(h.peak) : "",
    count(sums[i].tasks + sums[i].failed), count(sums[i].failed), bar(sums[i].busy / Math.max(h.cpus, 1) / story.seconds), h.lost ?? ""])));
}

const counters = () => card(null, table(["~counter", "#value"], Object.entries(story.counters).filter(([, n]) => n).map(([name, n]) => [name, count(n)])));
const log = () => story.log ? card("The end of the log", make("pre", story.log)) : nothing("No task has logged or printed anything.");
const link = (job, text) => element("a", {href: `?${new URLSearchParams({token: address.get("token"), job})}`}, text);

function clusterView() {
  return [
    card("Queues", table(["queue", "#share", "#ceiling", "#used", "load", "#CPUs", "#memory"], cluster.queues.map(q =>
      [q.name, q.share + "%", q.ceiling + "%", q.used + "%", bar(q.used / 100, q.used > q.share ? amber : undefined), count(q.used_cpus), bytes(q.used_memory)]))),
    card("Jobs", table(["job", "queue", "state", "#CPUs", "~output", "~progress"], cluster.jobs.slice(-200).reverse().map(j =>
      [link(j.id, `${j.id}: ${j.job}`), j.queue, badge(j.state), count(j.used_cpus), j.output, j.progress ?? j.error?.split("\n")[0] ?? ""]))),
    card("Hosts", table(["host", "state", "#CPUs", "load", "#memory", "#masters"], cluster.hosts.map(h =>
      [h.name, badge(h.state), `${h.used_cpus} of ${h.cpus}`, bar(h.used_cpus / (h.cpus || 1)), `${bytes(h.used_memory)} of ${bytes(h.memory)}`, count(h.masters)]))),
  ];
}

const views = {overview, timeline, tasks, partitions, shuffle, hosts, counters, log};

function render() {
  const asked = location.hash.slice(1), name = Object.hasOwn(views, asked) ? asked : "overview";
  const title = story ? [make("h1", story.job), badge(story.state), make("span.faint", story.output), cluster && link(0, "all jobs")] : [make("h1", "ringmr cluster")];
  document.title = (story ? `${story.job}: ${story.state}` : "cluster") + " · ringmr";
  byId("title").replaceChildren(...[...title, gone && make("span.faint", "no longer answering: see mrlaunch report")].filter(Boolean));
  byId("tabs").replaceChildren(...(story ? Object.keys(views) : ["overview"]).map(view => element(view === name ? "a.current" : "a", {href: "#" + view}, view)));
  byId("view").replaceChildren(...[story ? views[name]() : cluster && clusterView()].flat().filter(Boolean));
}

function take(state) {
  const earlier = story?.started === state.story?.started ? story?.attempts ?? [] : [];
  ({story, cluster} = state);
  if (!story) return;
  // Another master has taken over, and its story starts from the top.
  if (story.first > earlier.length) return void (story = null);
  story.attempts = earlier.slice(0, story.first).concat(story.attempts ?? []);
  story.stages ??= [];
  story.hosts ??= [];
}

async function poll() {
  try {
    take(await (await fetch(`state?${address}&since=${story?.attempts.length ?? 0}`)).json());
    gone = false;
  } catch {
    gone = true;
  }
  // Redrawing would close a menu, or undo a selection.
  if (document.activeElement.tagName !== "SELECT" && getSelection().isCollapsed) render();
  setTimeout(poll, 1000);
}

onhashchange = onresize = render;
if (embedded) {
  take(embedded);
  render();
} else {
  poll();
}
