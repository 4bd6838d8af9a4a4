// What every page needs of the browser: the visitor's cookie, a pack dropped anywhere, and links that show their page.
export default function ({ data }) {
  if (data.cookie) {
    // Spaces and Community Cloud show the app in a frame, where only a partitioned cookie is kept.
    const reach = location.protocol === "https:" ? "SameSite=None; Secure; Partitioned" : "SameSite=Lax";
    document.cookie = `${data.cookie}; Path=/; Max-Age=${data.seconds}; ${reach}`;
  }
  window.visdisPage?.abort(); // Streamlit calls this again at every redraw
  const listening = (window.visdisPage = new AbortController());
  const on = (type, act) => document.addEventListener(type, act, { signal: listening.signal, capture: true });
  on("dragover", (event) => event.preventDefault());
  on("drop", (event) => {
    event.preventDefault();
    const input = document.querySelector(".st-key-dropped input[type=file]");
    if (!input || !event.dataTransfer.files[0]?.name.toLowerCase().endsWith(".visdis")) return;
    event.stopPropagation();
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  });
  on("click", (event) => {
    if (event.target.closest(".st-key-runs a")) document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
    if (innerWidth <= 768 && event.target.closest("[data-testid=stSidebar] a")) {
      setTimeout(() => document.querySelector("[data-testid=stSidebarCollapseButton] button")?.click());
    }
  });
  return () => listening.abort();
}
