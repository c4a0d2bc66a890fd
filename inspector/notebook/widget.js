// Draws what Python sends and reports what the user does. All HTML arrives already escaped.

const SKELETON = `
  <div class="ti-header"></div>
  <div class="ti-kernel" role="status"></div>
  <div class="ti-mine"></div>
  <div class="ti-bar ti-items">
    <input type="search" class="ti-filter" placeholder="Filter items" aria-label="Filter items">
    <select data-choose="item" aria-label="Item"></select>
    <span class="ti-item-count ti-dim"></span>
  </div>
  <div class="ti-trouble" role="alert"></div>
  <div class="ti-body">
    <div class="ti-side">
      <div class="ti-bar">
        <select data-choose="add_transform" aria-label="Add a transform"></select>
        <select data-choose="use_preset" aria-label="Preset"></select>
        <button data-do="undo">Undo</button><button data-do="redo">Redo</button>
        <button data-do="cancel">Cancel</button>
      </div>
      <div class="ti-steps" tabindex="0" role="listbox" aria-label="Pipeline"
           title="Arrows select, Space toggles, Shift+arrows or dragging move, Delete removes"></div>
      <div class="ti-sanitizer"></div>
    </div>
    <div class="ti-main">
      <div class="ti-bar">
        <input type="search" class="ti-search" placeholder="Why is this gone?" aria-label="Search every stage">
        <span class="ti-match-count"></span>
      </div>
      <div class="ti-list ti-matches"></div>
      <div class="ti-bar">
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
  <div class="ti-list ti-findings"></div>
  <div class="ti-legend"></div>`;

// The browser's names for keys, as Python's table of commands spells them.
const KEY_NAMES = { " ": "space", "=": "equals_sign", "<": "less_than_sign", ">": "greater_than_sign" };
const ROW_PIXELS = 18;
const PATIENCE_MS = 1000;
const WAITING = "Waiting for the kernel. If it is busy, this goes on when it is free; if it was restarted, run the cell again.";
const DISCONNECTED = "Disconnected from the kernel: run the cell again.";

function keyName({ key, shiftKey, ctrlKey }) {
  const name = key.length === 1 ? (KEY_NAMES[key] ?? key) : (shiftKey ? "shift+" : "") + key.replace("Arrow", "").toLowerCase();
  return (ctrlKey ? "ctrl+" : "") + name;
}

// Some keys mean something to the control that has the focus.
function isTheControlsOwn({ target, key }) {
  if (target.type === "search") return key !== "Escape";
  if (target.matches("select, .ti-seek") && key.startsWith("Arrow")) return true;
  return target.matches("button, select, summary") && [" ", "Enter"].includes(key);
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function stepRow(row, index, selected) {
  const box = make("input", { type: "checkbox", checked: row.enabled, tabIndex: -1, disabled: row.fixed });
  const name = `${row.number.padStart(2)} ${row.short_name}${row.loaded ? "*" : ""}`;
  const element = make(
    "div", { className: "ti-step", title: row.name }, box,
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

// The text of a row before a click. Python measures it: the two languages count emoji differently.
function textBefore(holder, { clientX, clientY }) {
  const walker = document.createTreeWalker(holder, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  const isPast = ({ right, top, bottom }) => top > clientY + ROW_PIXELS / 3 || (right > clientX && bottom > clientY - ROW_PIXELS / 3);
  let before = "";
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    const isControl = node.parentNode.tagName === "KBD"; // its name stands for one character
    let offset = 0;
    for (const character of isControl ? [node.data] : node.data) {
      range.setStart(node, offset);
      range.setEnd(node, (offset += character.length));
      if (isPast(range.getBoundingClientRect())) return before;
      before += isControl ? "." : character;
    }
  }
  return before;
}

// Python answers each message. While an answer is overdue the widget says so, and takes no more.
function connect(model, root) {
  const client = Math.random();
  let [sent, timer, wasCutOff] = [0, null, false];

  function say(text) {
    root.querySelector(".ti-kernel").textContent = text;
    root.classList.toggle("ti-waiting", Boolean(text));
  }
  function post(command, values) {
    timer ??= setTimeout(() => say(wasCutOff ? DISCONNECTED : WAITING), PATIENCE_MS);
    try {
      model.send({ do: command, arguments: values, ticket: [client, ++sent] });
    } catch {
      say(DISCONNECTED);
    }
  }
  model.on("msg:custom", ({ answered }) => {
    if (answered?.[0] !== client) return;
    clearTimeout(timer);
    [timer, wasCutOff] = [null, false];
    say("");
    if (answered[1] < sent) timer = setTimeout(() => say(WAITING), PATIENCE_MS);
  });
  model.on("comm_live_update comm:close", () => {
    clearTimeout(timer);
    [timer, wasCutOff] = [null, true];
    post("ping", []);
  });
  return (command, ...values) => {
    if (command === "fit" || !root.classList.contains("ti-waiting")) post(command, values);
  };
}

function listenToKeys(root, find, send, keyTables) {
  // JupyterLab takes a key unless the very element that has the focus says not to.
  root.addEventListener("focusin", ({ target }) => { target.dataset.lmSuppressShortcuts = "true"; });
  root.addEventListener("keydown", (event) => {
    event.stopPropagation();
    if (isTheControlsOwn(event) || event.metaKey || event.altKey) return;
    const command = keyTables[event.target.closest(".ti-main") ? "diff" : "steps"][keyName(event)];
    if (!command && event.key !== "/") return;
    event.preventDefault();
    if (event.target.type === "search") find(".ti-diff").focus();
    if (command) send(command);
    else find(".ti-search").focus();
  });
}

function listenToSteps(steps, send, orderShown) {
  const indexOf = (event) => Number(event.target.closest(".ti-step")?.dataset.index);
  const sendForStep = (command, ...indexes) => send("on_steps", orderShown(), command, ...indexes);
  steps.addEventListener("click", (event) => {
    const command = { INPUT: "toggle_at", BUTTON: "remove_at" }[event.target.tagName] ?? "select";
    event.preventDefault(); // a box changes only when Python says so
    // The second click of a double click would fall on the next step.
    if (indexOf(event) >= 0 && !(command === "remove_at" && event.detail > 1)) sendForStep(command, indexOf(event));
    steps.focus();
  });
  let dragged = null;
  const markTarget = (index) => [...steps.children].forEach((row, n) => row.classList.toggle("ti-over", n === index));
  const isOverAnother = (event) => dragged !== null && indexOf(event) >= 0 && indexOf(event) !== dragged;
  steps.addEventListener("pointerdown", (event) => {
    dragged = event.button === 0 && event.target.closest(".ti-step:has(input:enabled)") ? indexOf(event) : null;
  });
  steps.addEventListener("pointermove", (event) => {
    if (!event.buttons) dragged = null; // it was let go outside the list
    markTarget(isOverAnother(event) ? indexOf(event) : -1);
  });
  steps.addEventListener("pointerleave", () => markTarget(-1));
  steps.addEventListener("pointerup", (event) => {
    if (isOverAnother(event)) sendForStep("move", dragged, indexOf(event));
    dragged = null;
    markTarget(-1);
  });
}

function listenToRows(diff, rows, send) {
  rows.addEventListener("click", (event) => {
    const [row, half] = [".ti-row", ".ti-half"].map((selector) => event.target.closest(selector));
    if (!row || !document.getSelection().isCollapsed) return;
    const before = half ? textBefore(half.querySelector(".ti-text"), event) : "";
    send("click", [...rows.children].indexOf(row), half?.previousSibling ? 1 : 0, before);
  });
  let pending = 0; // a trackpad sends many small steps
  rows.addEventListener("wheel", (event) => {
    if (!diff.contains(document.activeElement)) return; // until it is clicked, the notebook scrolls
    event.preventDefault();
    pending += event.deltaY * [1 / ROW_PIXELS, 1, rows.children.length][event.deltaMode];
    const whole = Math.trunc(pending);
    pending -= whole;
    if (whole) send("scroll", whole);
  }, { passive: false });
}

function listenToControls(root, find, send, draw) {
  root.addEventListener("click", ({ target, detail }) => {
    const button = target.closest("[data-do]");
    if (!button) return;
    send(button.dataset.do, ...(button.dataset.value ? [Number(button.dataset.value)] : []));
    // After a click with the mouse, Space and Enter are the widget's keys again.
    if (detail) find(button.closest(".ti-side") ? ".ti-steps" : ".ti-diff").focus({ preventScroll: true });
  });
  root.addEventListener("change", ({ target }) => {
    if (target.dataset.choose && target.value) send(target.dataset.choose, target.value);
    if (target.matches("select, .ti-seek")) draw(); // back to what Python has
  });
  find(".ti-search").addEventListener("keydown", ({ key, target }) => key === "Enter" && send("search", target.value));
  find(".ti-search").addEventListener("input", ({ target }) => target.value || send("search", ""));
  find(".ti-filter").addEventListener("input", ({ target }) => send("filter", target.value));
  find(".ti-seek").addEventListener("input", ({ target }) => send("scroll_to_fraction", Number(target.value)));
}

function render({ model, el }) {
  const root = make("div", { className: "ti ti-live tex2jax_ignore mathjax_ignore", tabIndex: -1, innerHTML: SKELETON });
  el.append(root);
  const find = (selector) => root.querySelector(selector);
  const send = connect(model, root);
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
    const hadFocus = root.contains(document.activeElement);
    const menu = (title) => (names) => [new Option(title, ""), ...names.map((name) => new Option(name))];
    for (const [part, html] of Object.entries(view.parts)) update(`.ti-${part}`, html);
    update(".ti-steps", [view.steps, view.selected], ([rows, selected]) => rows.map((row, n) => stepRow(row, n, selected)));
    update(".ti-findings", [view.findings, view.warnings], findingsOf);
    update(".ti-matches", view.matches, (entries) => listOf("match", entries));
    update('[data-choose="add_transform"]', view.transforms, menu("Add…"));
    update('[data-choose="use_preset"]', view.presets, menu("Preset…"));
    update('[data-choose="item"]', view.items ?? [], (items) => [
      Object.assign(new Option("Choose…", ""), { hidden: true }),
      ...items.map(([index, title]) => new Option(title, index)),
    ]);
    for (const select of root.querySelectorAll("select")) select.value = select.dataset.choose === "item" ? view.item : "";
    find(".ti-items").hidden = !view.items;
    for (const [name, isOffered] of Object.entries(view.offered)) find(`[data-do="${name}"]`).hidden = !isOffered;
    if (!find(".ti-seek").matches(":active")) find(".ti-seek").value = view.fraction;
    for (const [name, on] of Object.entries(view.pressed)) find(`[data-do="${name}"]`).setAttribute("aria-pressed", on);
    // A control that is replaced or hidden would hand the focus, and so the keys, to the notebook.
    const focused = document.activeElement;
    if (hadFocus && (!root.contains(focused) || focused.closest("[hidden]"))) root.focus({ preventScroll: true });
  }

  let columns = 0;
  const observer = new ResizeObserver(() => {
    const ruler = make("span", {}, "0".repeat(20));
    find(".ti-rows").append(ruler);
    const fitting = Math.floor((find(".ti-rows").clientWidth * 20) / ruler.getBoundingClientRect().width) - 2;
    ruler.remove();
    if (fitting > 0 && fitting !== columns) send("fit", (columns = fitting));
  });

  listenToKeys(root, find, send, model.get("_keys"));
  listenToSteps(find(".ti-steps"), send, () => model.get("_view").order);
  listenToRows(find(".ti-diff"), find(".ti-rows"), send);
  listenToControls(root, find, send, draw);
  model.on("change:_view", draw);
  draw();
  observer.observe(find(".ti-rows"));
  return () => {
    observer.disconnect();
    model.off("change:_view", draw);
  };
}

export default { render };
