// Draws what Python sends. All HTML arrives already escaped.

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
        <select data-choose="use_mode" aria-label="Mode of the mine" title="Follow mempalace mine, and cut the text into drawers"></select>
        <button data-do="undo">Undo</button><button data-do="redo">Redo</button>
        <button data-do="cancel">Cancel</button>
      </div>
      <div class="ti-steps" tabindex="0" role="listbox" aria-label="Pipeline"
           title="Arrows select, Space toggles, Shift+arrows or dragging move, Delete removes"></div>
      <div class="ti-full-name"></div>
      <div class="ti-sanitizer"></div>
    </div>
    <div class="ti-main">
      <div class="ti-bar">
        <span class="ti-tabs ti-views" role="tablist"></span>
        <button data-do="losses">Losses</button>
        <button data-do="base">Previous stage</button><button data-do="inline">Inline</button>
        <button data-do="fold">Fold</button><button data-do="hex">Hex</button>
        <button data-do="previous_change" aria-label="Previous change">↑</button>
        <button data-do="next_change" aria-label="Next change">↓</button>
      </div>
      <div class="ti-view">
        <div class="ti-diff" tabindex="0" aria-label="Diff"><div class="ti-head"></div><div class="ti-rows"></div></div>
        <input type="range" class="ti-seek" min="0" max="1" step="any" aria-label="Position">
      </div>
      <div class="ti-bar">
        <span class="ti-tabs ti-dock-tabs" role="tablist"></span>
        <span class="ti-match-count"></span>
        <input type="search" class="ti-search" placeholder="Why is this gone?" aria-label="Search every stage">
      </div>
      <div class="ti-dock"><div class="ti-detail" aria-live="polite"></div><div class="ti-list"></div></div>
    </div>
  </div>
  <div class="ti-legend"></div>`;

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
  return row.heading ? [make("div", { className: "ti-family" }, row.heading), element] : [element];
}

function tabsOf(command, tabs) {
  return tabs.map(([name, label, isOpen]) => {
    const button = make("button", {}, label);
    Object.assign(button.dataset, { do: command, value: JSON.stringify(name) });
    button.setAttribute("role", "tab");
    button.setAttribute("aria-selected", isOpen);
    return button;
  });
}

function linksOf(links) {
  return links.map(([innerHTML, leadsSomewhere], index) => {
    const row = make(leadsSomewhere ? "button" : "div", { innerHTML });
    if (leadsSomewhere) Object.assign(row.dataset, { do: "link", value: index });
    return row;
  });
}

function render({ model, el }) {
  const root = make("div", { className: "ti ti-live tex2jax_ignore mathjax_ignore", tabIndex: -1, innerHTML: SKELETON });
  el.append(root);
  const find = (selector) => root.querySelector(selector);
  const whenRemoved = [];
  const send = connect(model, root, whenRemoved);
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
    update(".ti-steps", [view.steps, view.selected], ([rows, selected]) => rows.flatMap((row, n) => stepRow(row, n, selected)));
    update(".ti-views", view.views, (tabs) => tabsOf("view_tab", tabs));
    update(".ti-dock-tabs", view.tabs, (tabs) => tabsOf("dock_tab", tabs));
    update(".ti-list", view.links, linksOf);
    find(".ti-dock").dataset.tab = view.tab;
    update('[data-choose="use_mode"]', view.modes, (modes) => modes.map((mode) => new Option(`mode ${mode}`, mode)));
    update('[data-choose="add_transform"]', view.transforms, menu("Add…"));
    update('[data-choose="use_preset"]', view.presets, menu("Preset…"));
    update('[data-choose="item"]', view.items ?? [], (items) => [
      Object.assign(new Option("Choose…", ""), { hidden: true }),
      ...items.map(([index, title]) => new Option(title, index)),
    ]);
    for (const select of root.querySelectorAll("select")) select.value = { item: view.item, use_mode: view.mode }[select.dataset.choose] ?? "";
    // After a reload, or in a second view, Python still applies what was typed here.
    for (const [selector, typed] of Object.entries(view.typed)) {
      if (drawn[selector] !== typed && !find(selector).matches(":focus")) find(selector).value = typed;
      drawn[selector] = typed;
    }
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
    whenRemoved.forEach((stop) => stop());
    observer.disconnect();
    model.off("change:_view", draw);
  };
}

export default { render };
