// Presses a download button, once for each click that asked for its file.
export default function ({ data }) {
  const served = (window.visdisDownloads ??= new Set());
  if (served.has(data.click)) return;
  // Streamlit loads the button's own code on first use, so the button may appear later than this script.
  const waiting = setInterval(() => {
    const button = document.querySelector(`.st-key-${data.button} button:enabled`);
    if (!button) return;
    clearInterval(waiting);
    if (!served.has(data.click)) button.click();
    served.add(data.click);
  }, 50);
  return () => clearInterval(waiting);
}
