"use strict";
const PAGE_ROWS = 100;
const TONES = { pass: "verified", "status only": "status_only", inconclusive: "skipped", skip: "skipped" };
const byId = (id) => document.getElementById(id);
const form = byId("filters");
let cases = [], matches = [], replayOptions = {};

// Text only ever enters the page as text nodes.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

async function load() {
  const binary = atob(byId("data").textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  const text = data.strings;
  replayOptions = data.replay;
  cases = data.rows.map((row) => ({
    id: row[0], api: text[row[1]], dtype: text[row[2]] || "none", verdict: text[row[3]], reason: text[row[4]],
    status: text[row[5]], message: text[row[6]], kernels: text[row[7]], tolerance: text[row[8]], soc: text[row[9]],
    change: text[row[10]], note: text[row[11]], cause: String(row[12]), checked: row[13],
    errors: row[14] && row[14].map((at) => text[at]), isWeak: row[15], details: row[16],
    isIntermittent: row[17], duration: text[row[18]],
  }));
  for (const select of form.querySelectorAll("select")) {
    const values = [...new Set(cases.map((each) => each[select.name]))].filter(Boolean).sort();
    const usual = select.name === "verdict" ? ["failing", "pass", "status only", "skip"] : [];
    select.append(...[...new Set([...usual, ...values])].map((value) => new Option(value, value)));
  }
}

function filter(query) {
  const words = (query.get("q") || "").toLowerCase().split(/\s+/).filter(Boolean);
  const tests = [...query].filter(([name, value]) => value && name !== "q").map(([name, value]) =>
    name === "verdict" && value === "failing" ? (each) => !(each.verdict in TONES) : (each) => each[name] === value);
  if (words.length) {
    tests.push((each) => {
      each.haystack ??= `${each.id} ${each.message}`.toLowerCase();
      return words.every((word) => each.haystack.includes(word));
    });
  }
  matches = cases.filter((each) => tests.every((test) => test(each)));
  byId("shown").textContent = `${matches.length.toLocaleString("en")} of ${cases.length.toLocaleString("en")}`;
  byId("rows").replaceChildren(...(matches.length ? [] : [element("p", "padded muted", "No case matches.")]));
  showMore();
  if (matches.length === 1) byId("rows").firstChild.open = true;
}

function showMore() {
  const shown = byId("rows").querySelectorAll(".case").length;
  byId("rows").append(...matches.slice(shown, shown + PAGE_ROWS).map(caseRow));
  byId("more").hidden = shown + PAGE_ROWS >= matches.length;
}

function caseRow(each) {
  const label = each.reason && each.verdict !== "timeout" ? `${each.verdict} / ${each.reason}` : each.verdict;
  const remarks = [each.change, each.isIntermittent && "intermittent", each.isWeak && "weak", each.errors && `bound used ${each.errors[3]}`].filter(Boolean);
  const row = element("details", "case", element("summary", "",
    element("span", `chip ${TONES[each.verdict] || "failed"}`, label),
    element("span", "id", each.id),
    element("span", "muted", remarks.join(" · "))));
  row.addEventListener("toggle", () => row.append(detail(each)), { once: true });
  return row;
}

function detail(each) {
  const [absolute, relative, ulp] = each.errors || [];
  const facts = {
    "Note": each.note,
    "SoC": each.soc,
    "First phase": each.status,
    "Duration": each.duration,
    "Kernels": each.kernels,
    "Tolerance": each.tolerance,
    "Compared": each.errors && `${each.checked.toLocaleString("en")} elements${each.isWeak ? "; weak, since an idle kernel could pass too" : ""}`,
    "Worst error": each.errors && `${absolute} absolute, ${relative} relative, ${ulp} ULP`,
  };
  const listed = Object.entries(facts).filter(([, value]) => value);
  return element("div", "detail", ...[
    each.message && element("pre", "", each.message),
    element("dl", "", ...listed.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)])),
    each.details?.worst.length && worstTable(each.details.worst),
    each.details?.map && errorMap(each.details.map),
    element("pre", "command", replayCommand(each)),
  ].filter(Boolean));
}

function replayCommand({ id, isIntermittent }) {
  const quoted = /^[\w@%+=:,./-]+$/.test(id) ? id : `'${id.replaceAll("'", `'"'"'`)}'`;
  const options = isIntermittent ? replayOptions.intermittent : replayOptions.usual;
  return `opsim-test replay ${id.startsWith("-") ? `${options} -- ${quoted}` : `${quoted} ${options}`}`;
}

function worstTable(worst) {
  const line = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const header = line("th", ["Element", "Inputs", "Got", "Bits", "Expected", "Bits", "Bound used"]);
  return element("div", "scroll", element("table", "", header, ...worst.map((cells) => line("td", cells))));
}

function errorMap(map) {
  const columns = map.rows[0].length;
  const width = Math.min(24, Math.floor(640 / columns)), height = Math.min(24, Math.floor(160 / map.rows.length));
  const canvas = Object.assign(element("canvas"), { width: columns * width, height: map.rows.length * height });
  const context = canvas.getContext("2d");
  map.rows.forEach((row, y) => [...row].forEach((digit, x) => {
    context.fillStyle = digit === "0" ? "rgba(128, 140, 160, 0.16)" : `rgba(224, 66, 79, ${0.35 + 0.65 * digit / 9})`;
    context.fillRect(x * width, y * height, width - 1, height - 1);
  }));
  const caption = `Where ${map.output} [${map.shape.join(", ")}] fails. The last axis runs across; the deeper the red, the more of a cell fails.`;
  return element("figure", "", canvas, element("figcaption", "", caption));
}

function follow(hash) {
  const [anchor, search] = hash.slice(1).split("?");
  const target = byId(anchor);
  if (anchor === "cases" || !byId("rows").firstChild) {
    const query = new URLSearchParams(search);
    for (const field of form.querySelectorAll("[name]")) field.value = query.get(field.name) || "";
    filter(query);
  }
  if (target instanceof HTMLDetailsElement) target.open = true;
  target?.scrollIntoView();
}

byId("theme").onclick = () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
byId("more").onclick = showMore;
form.onsubmit = (event) => event.preventDefault();
form.onreset = () => filter(new URLSearchParams());
form.oninput = () => filter(new URLSearchParams(new FormData(form)));

load().then(() => {
  // A link to where the address already points fires no hashchange.
  addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && follow(location.hash));
  addEventListener("hashchange", () => follow(location.hash));
  follow(location.hash);
});
