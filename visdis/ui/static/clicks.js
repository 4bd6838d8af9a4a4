// Tells Python which picture was clicked. One listener serves every gallery on the page.
export default function ({ setTriggerValue }) {
  const report = (event) => {
    const tile = event.target.closest("[data-picture]");
    if (tile) setTriggerValue("picture", tile.dataset.picture);
  };
  document.addEventListener("click", report);
  return () => document.removeEventListener("click", report);
}
