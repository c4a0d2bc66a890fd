// Draws what Python sends and reports what the user does. All HTML arrives already escaped.

const SKELETON = `
  <div class="ti-header"></div>
  <div class="ti-mine"></div>
  <div class="ti-bar ti-items">
    <input type="search" class="ti-filter" placeholder="Filter items" aria-label="Filter items">
    <select data-choose="item" aria-label="Item"></select>
  </div>
  <div class="ti-body">
    <div class="ti-side">
      <div class="ti-bar">
        <select data-choose="add_transform" aria-label="Add a transform"></select>
        <select data-choose="use_preset" aria-label="Preset"></select>
        <button data-do="undo">Undo</button><button data-do="redo">Redo</button>
      </div>
      <div class="ti-steps" tabindex="0" role="listbox" aria-label="Pipeline"
           title="Arrows select, Space toggles, Shift+arrows or dragging move, Delete removes"></div>
      <div class="ti-sanitizer"></div>
    </div>
    <div class="ti-main">
      <div class="ti-bar">
        <input type="search" class="ti-search" placeholder="Why is this gone?" aria-label="Search every stage">
        <button data-do="view">Conversation</button><button data-do="losses">Losses</button>
        <button data-do="base">Previous stage</button><button data-do="inline">Inline</button>
        <button data-do="fold">Fold</button><button data-do="hex">Hex</button>
        <button data-do="previous_change" aria-label="Previous change">↑</button>
        <button data-do="next_change" aria-label="Next change">↓</button>
      </div>
      <div class="ti-view">
        <div class="ti-diff" tabindex="0" aria-label="Diff"><div class="ti-head"></div><div class="ti-rows"></div></div>
        <input type="range" class="ti-seek" min="0" max="1" step="any" aria-label="Position">
      </div>
      <div class="ti-detail" aria-live="polite"></div>
    </div>
  </div>
  <div class="ti-trouble" role="alert"></div>
  <div class="ti-list ti-matches"></div>
  <div class="ti-list ti-findings"></div>`;

// The browser's names for keys, as Python's table of commands spells them.
const KEY_NAMES = { " ": "space", "=": "equals_sign", "<": "less_than_sign", ">": "greater_than_sign" };

function keyName({ key, shiftKey }) {
  if (key.length === 1) return KEY_NAMES[key] ?? key;
  return (shiftKey ? "shift+" : "") + key.replace("Arrow", "").toLowerCase();
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function stepRow(row, index, selected) {
  const box = make("input", { type: "checkbox", checked: row.enabled, tabIndex: -1, disabled: row.fixed });
  const name = `${row.number.padStart(2)} ${row.name}${row.loaded ? "*" : ""}`;
  const element = make(
    "div", { className: "ti-step", draggable: !row.fixed, title: row.name }, box,
    make("span", { className: `ti-step-name ${row.enabled ? "" : "ti-dim"}` }, name),
    make("span", { title: row.order_matters ? "Swapping it with the next stage changes the output" : "" }, row.order_matters ? "⇅" : ""),
    make("span", { innerHTML: row.status }),
    make("button", { tabIndex: -1, title: "Remove", disabled: row.fixed }, row.fixed ? " " : "×"),
  );
  element.dataset.index = index;
  element.setAttribute("role", "option");
  element.setAttribute("aria-selected", index === selected);
  return element;
}

function listOf(command, entries) {
  return entries.map((innerHTML, index) => {
    const button = make("button", { innerHTML });
    Object.assign(button.dataset, { do: command, value: index });
    return button;
  });
}

// The notes come last, and are folded away.
function findingsOf([entries, warnings]) {
  const buttons = listOf("finding", entries);
  const notes = buttons.splice(warnings);
  return notes.length ? [...buttons, make("details", {}, make("summary", {}, "Notes"), ...notes)] : buttons;
}

// The text of a row to the left of a click. Python measures it: the two languages count emoji differently.
function textBefore(holder, x) {
  const walker = document.createTreeWalker(holder, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  let before = "";
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    let offset = 0;
    for (const character of node.data) {
      range.setStart(node, offset);
      range.setEnd(node, (offset += character.length));
      if (range.getBoundingClientRect().right > x) return before;
      before += character;
    }
  }
  return before;
}

function listen(root, find, send, keyTables) {
  const [steps, diff, rows] = [".ti-steps", ".ti-diff", ".ti-rows"].map(find);
  const indexOf = (event) => Number(event.target.closest(".ti-step")?.dataset.index);
  root.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-do]");
    if (button?.dataset.value) send(button.dataset.do, Number(button.dataset.value));
    else if (button) send(button.dataset.do);
  });
  root.addEventListener("change", ({ target }) => {
    if (target.dataset.choose && target.value) send(target.dataset.choose, target.value);
    if (target.dataset.choose && target.dataset.choose !== "item") target.value = "";
  });
  find(".ti-search").addEventListener("keydown", ({ key, target }) => key === "Enter" && send("search", target.value));
  find(".ti-search").addEventListener("input", ({ target }) => target.value || send("search", ""));
  find(".ti-filter").addEventListener("input", ({ target }) => send("filter", target.value));
  find(".ti-seek").addEventListener("input", ({ target }) => send("scroll_to_fraction", Number(target.value)));
  for (const [element, keys] of [[steps, keyTables.steps], [diff, keyTables.diff]]) {
    element.addEventListener("keydown", (event) => {
      const command = keys[keyName(event)];
      if (event.ctrlKey || event.metaKey || event.altKey || !(command || event.key === "/")) return;
      event.preventDefault();
      event.stopPropagation();
      if (command) send(command);
      else find(".ti-search").focus();
    });
  }
  steps.addEventListener("click", (event) => {
    const command = { INPUT: "toggle_at", BUTTON: "remove_at" }[event.target.tagName] ?? "select";
    if (indexOf(event) >= 0) send(command, indexOf(event));
    steps.focus();
  });
  let dragged = null;
  steps.addEventListener("dragstart", (event) => { dragged = indexOf(event); event.stopPropagation(); });
  steps.addEventListener("dragend", () => { dragged = null; });
  steps.addEventListener("dragover", (event) => {
    if (dragged === null) return;
    event.preventDefault();
    for (const row of steps.children) row.classList.toggle("ti-over", row.contains(event.target));
  });
  steps.addEventListener("drop", (event) => {
    event.preventDefault();
    if (dragged !== null && indexOf(event) >= 0) send("move", dragged, indexOf(event));
  });
  rows.addEventListener("click", (event) => {
    const [row, half] = [".ti-row", ".ti-half"].map((selector) => event.target.closest(selector));
    if (!row || !document.getSelection().isCollapsed) return;
    const before = half ? textBefore(half.querySelector(".ti-text"), event.clientX) : "";
    send("click", [...rows.children].indexOf(row), half?.previousSibling ? 1 : 0, before);
  });
  rows.addEventListener("wheel", (event) => {
    if (!diff.contains(document.activeElement)) return; // until it is clicked, the notebook scrolls
    event.preventDefault();
    send("scroll", Math.sign(event.deltaY) * 3);
  }, { passive: false });
}

function render({ model, el }) {
  const root = make("div", { className: "ti ti-live tex2jax_ignore mathjax_ignore", innerHTML: SKELETON });
  root.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes the keys
  el.append(root);
  const find = (selector) => root.querySelector(selector);
  const send = (command, ...values) => model.send({ do: command, arguments: values });
  const drawn = {};

  // Replacing only what changed keeps the focus and open menus where they are.
  function update(selector, value, build) {
    const key = JSON.stringify(value);
    if (drawn[selector] === key) return;
    drawn[selector] = key;
    if (build) find(selector).replaceChildren(...build(value));
    else find(selector).innerHTML = value;
  }

  function draw() {
    const view = model.get("_view");
    const menu = (title) => (names) => [new Option(title, ""), ...names.map((name) => new Option(name))];
    for (const part of ["header", "mine", "sanitizer", "detail", "trouble"]) update(`.ti-${part}`, view[part]);
    update(".ti-head", view.titles);
    update(".ti-rows", view.diff);
    update(".ti-steps", [view.steps, view.selected, view.trouble], ([rows, selected]) => rows.map((row, n) => stepRow(row, n, selected)));
    update(".ti-findings", [view.findings, view.warnings], findingsOf);
    update(".ti-matches", view.matches, (entries) => (entries?.length === 0 ? ["No match in any stage."] : listOf("match", entries ?? [])));
    update('[data-choose="add_transform"]', view.transforms, menu("Add…"));
    update('[data-choose="use_preset"]', view.presets, menu("Preset…"));
    update('[data-choose="item"]', view.items ?? [], (items) => [
      ...(items.some(({ chosen }) => chosen) ? [] : [new Option("Choose…", "")]),
      ...items.map(({ index, title, chosen }) => new Option(title, index, chosen, chosen)),
    ]);
    find(".ti-items").hidden = !view.items;
    for (const name of ["view", "losses"]) find(`[data-do="${name}"]`).hidden = !view.has_turns;
    if (document.activeElement !== find(".ti-seek")) find(".ti-seek").value = view.fraction;
    for (const [name, on] of Object.entries(view.pressed)) find(`[data-do="${name}"]`).setAttribute("aria-pressed", on);
  }

  let columns = 0;
  const observer = new ResizeObserver(() => {
    const ruler = make("span", {}, "0".repeat(20));
    find(".ti-head").append(ruler);
    const fitting = Math.floor((find(".ti-rows").clientWidth * 20) / ruler.getBoundingClientRect().width) - 2;
    ruler.remove();
    if (fitting > 0 && fitting !== columns) send("fit", (columns = fitting));
  });
  listen(root, find, send, model.get("_keys"));
  model.on("change:_view", draw);
  draw();
  observer.observe(find(".ti-rows"));
  return () => {
    observer.disconnect();
    model.off("change:_view", draw);
  };
}

export default { render };
