// Reports what the user does to Python. It is joined with widget.js into one module.

// The browser's names for keys, as Python's table of commands spells them.
const KEY_NAMES = { " ": "space", "=": "equals_sign", "<": "less_than_sign", ">": "greater_than_sign", "#": "number_sign" };
const CONTROL_OF_KEY = { "/": ".ti-search", a: '[data-choose="add_transform"]', p: '[data-choose="use_preset"]', P: '[data-choose="use_mode"]', i: ".ti-filter" };
const NEVER_STALE = ["fit", "search", "filter"]; // these say the whole of what they want, so they can wait their turn
const ROW_PIXELS = 18;
const PATIENCE_MS = 1000;
const WAITING = "Waiting for the kernel. If it is busy, go on when it is free; if it was stopped or restarted, run the cell again.";
const DISCONNECTED = "Disconnected from the kernel: run the cell again.";

function keyName({ key, shiftKey, ctrlKey }) {
  const name = key.length === 1 ? (KEY_NAMES[key] ?? key) : (shiftKey ? "shift+" : "") + key.replace("Arrow", "").toLowerCase();
  return (ctrlKey ? "ctrl+" : "") + name;
}

// Some keys mean something to the control that has the focus.
function isTheControlsOwn({ target, key }) {
  if (target.type === "search") return key !== "Escape";
  if (target.matches("select")) return key !== "Escape";
  if (target.matches(".ti-seek") && key.startsWith("Arrow")) return true;
  return target.matches("button, summary") && [" ", "Enter"].includes(key);
}

// The text of a row before a click. Python measures it: the two languages count emoji differently.
function textBefore(holder, { clientX, clientY }) {
  const walker = document.createTreeWalker(holder, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  const isPast = ({ right, top, bottom }) => top > clientY + ROW_PIXELS / 3 || (right > clientX && bottom > clientY - ROW_PIXELS / 3);
  let before = "";
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    const isControl = node.parentNode.closest("kbd"); // its name stands for one character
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
function connect(model, root, whenRemoved) {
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
  // A kernel that is shut down closes nothing. Jupyter's own front ends drop it from their manager.
  const manager = model.widget_manager;
  const watch = setInterval(() => {
    if (manager && "kernel" in manager && (!manager.kernel || manager.kernel.status === "dead")) say(DISCONNECTED);
  }, PATIENCE_MS);
  whenRemoved.push(() => clearInterval(watch));
  return (command, ...values) => {
    if (NEVER_STALE.includes(command) || !root.classList.contains("ti-waiting")) post(command, values);
  };
}

function enter(control) {
  control.focus();
  if (control.matches("select")) control.showPicker?.();
}

// On a closed menu, an arrow or a letter picks an entry at once. In Add and Preset, that would change the pipeline.
function isPickOnClosedMenu({ target, key }) {
  const isPick = key.length === 1 || /^(Arrow|Page|Home|End)/.test(key);
  return isPick && target.matches(".ti-side select") && !(CSS.supports("selector(:open)") && target.matches(":open"));
}

// The notebook ignores a key from inside the widget, so it gets a copy from just outside.
function passToNotebook(event, root) {
  const { key, code, keyCode, ctrlKey, metaKey, shiftKey, altKey } = event;
  const copy = new KeyboardEvent("keydown", { key, code, keyCode, ctrlKey, metaKey, shiftKey, altKey, bubbles: true, cancelable: true });
  if (!root.parentElement.dispatchEvent(copy)) event.preventDefault();
}

function listenToKeys(root, find, send, keyTables) {
  // JupyterLab takes a key unless the very element that has the focus says not to.
  root.addEventListener("focusin", ({ target }) => { target.dataset.lmSuppressShortcuts = "true"; });
  root.addEventListener("keydown", (event) => {
    event.stopPropagation();
    if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "s") return passToNotebook(event, root);
    if (isPickOnClosedMenu(event)) {
      event.preventDefault();
      return enter(event.target);
    }
    if (isTheControlsOwn(event) || event.metaKey || event.altKey) return;
    const command = keyTables[event.target.closest(".ti-main") ? "diff" : "steps"][keyName(event)];
    const control = CONTROL_OF_KEY[keyName(event)];
    if (!command && !control) return;
    event.preventDefault();
    if (event.target.type === "search") find(".ti-diff").focus();
    if (command) send(command);
    else enter(find(control));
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
  const markTarget = (index) => steps.querySelectorAll(".ti-step").forEach((row, n) => row.classList.toggle("ti-over", n === index));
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
    // Tabs are drawn anew, so the focus could not stay on one.
    if (button.role === "tab") find(".ti-diff").focus({ preventScroll: true });
    send(button.dataset.do, ...(button.dataset.value ? [JSON.parse(button.dataset.value)] : []));
    // After a click with the mouse, Space and Enter are the widget's keys again.
    if (detail) find(button.closest(".ti-side") ? ".ti-steps" : ".ti-diff").focus({ preventScroll: true });
  });
  root.addEventListener("change", ({ target }) => {
    if (target.dataset.choose && target.value) send(target.dataset.choose, target.value);
    if (target.matches("select, .ti-seek")) draw(); // back to what Python has
    if (target.matches(".ti-side select")) find(".ti-steps").focus({ preventScroll: true });
  });
  root.addEventListener("pointerenter", () => send("ping")); // not every notebook says when its kernel is gone
  find(".ti-search").addEventListener("keydown", ({ key, target }) => key === "Enter" && send("search", target.value));
  find(".ti-search").addEventListener("input", ({ target }) => target.value || send("search", ""));
  find(".ti-filter").addEventListener("input", ({ target }) => send("filter", target.value));
  find(".ti-seek").addEventListener("input", ({ target }) => send("scroll_to_fraction", Number(target.value)));
}
