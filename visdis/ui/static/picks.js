// Selects many pictures: by a click, by a shift-click for all between, by dragging a frame, or by a group's button.
export default function ({ data, setStateValue }) {
  // Streamlit calls this again at every redraw. The selection lives here, for as long as `data` names one gallery.
  const picked = window.visdisPicks?.gallery === data ? window.visdisPicks.picked : new Set();
  window.visdisPicks?.stop();
  const tiles = () => [...document.querySelectorAll("[data-pick]")];
  const names = (some) => some.map((tile) => tile.dataset.pick);
  const style = document.head.appendChild(document.createElement("style"));
  const paint = () => {
    const chosen = [...picked].map((id) => `[data-pick="${CSS.escape(id)}"]`).join();
    style.textContent = chosen && `${chosen} { --picked: 1; }`;
  };
  const set = (some, on) => {
    some.forEach((name) => picked[on ? "add" : "delete"](name));
    paint();
    setStateValue("picked", [...picked]);
  };
  const listening = new AbortController();
  const on = (type, act) => document.addEventListener(type, act, { signal: listening.signal });
  let start, frame;

  on("click", (event) => {
    const name = event.target.closest("[data-pick]")?.dataset.pick;
    const group = event.target.closest("[data-pick-all]")?.dataset.pickAll.split(" ");
    if (group) set(group, !group.every((each) => picked.has(each)));
    if (!name) return;
    const all = names(tiles());
    // A picture can be on the page twice, as dropped and as none of these, so the range ends at the nearer one.
    const here = tiles().indexOf(event.target.closest("[data-pick]"));
    const before = [...all.keys()].filter((at) => all[at] === window.visdisLastPick);
    const ends = [before.sort((a, b) => Math.abs(a - here) - Math.abs(b - here))[0] ?? -1, here];
    if (event.shiftKey && ends[0] >= 0) set(all.slice(Math.min(...ends), Math.max(...ends) + 1), true);
    else set([name], !picked.has(name));
    window.visdisLastPick = name;
  });
  on("mousedown", (event) => {
    start = event.button === 0 && event.target.closest(".vd-pickable") ? event : null;
    if (start) event.preventDefault();
  });
  on("mousemove", (event) => {
    if (!start || (!frame && Math.hypot(event.x - start.x, event.y - start.y) < 8)) return;
    frame ??= document.body.appendChild(Object.assign(document.createElement("div"), { className: "vd-frame" }));
    const [left, top] = [Math.min(event.x, start.x), Math.min(event.y, start.y)];
    const [width, height] = [Math.abs(event.x - start.x), Math.abs(event.y - start.y)];
    frame.style.cssText = `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
  });
  on("mouseup", () => {
    const box = frame?.getBoundingClientRect();
    frame?.remove();
    start = frame = null;
    const touches = (tile) => {
      const { left, right, top, bottom } = tile.getBoundingClientRect();
      return left < box.right && right > box.left && top < box.bottom && bottom > box.top;
    };
    if (box) set(names(tiles().filter(touches)), true);
  });
  paint();
  const stop = () => {
    listening.abort();
    style.remove();
    frame?.remove();
  };
  window.visdisPicks = { gallery: data, picked, stop };
  return stop;
}
