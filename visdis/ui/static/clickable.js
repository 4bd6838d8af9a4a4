// Shows the HTML or SVG that Python drew, and tells Python which part of it was clicked.
export default function ({ data, parentElement, setTriggerValue }) {
  const holder = parentElement.querySelector("div");
  // Streamlit calls this again at every redraw.
  if (holder.markup !== data) holder.innerHTML = data;
  holder.markup = data;
  holder.onclick = (event) => {
    const part = event.target.closest("[data-part]");
    if (part) setTriggerValue("part", part.dataset.part);
  };
}
