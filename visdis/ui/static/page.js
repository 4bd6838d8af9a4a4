// What every page needs of the browser: the visitor's cookie, a pack dropped anywhere, and links that show their page.

function keepCookie({ name, token, seconds }, report) {
  // Community Cloud strips cookies from requests, so there the server learns of an earlier token only from here.
  const kept = document.cookie.match(new RegExp(`(?:^|; )${name}=([0-9a-f]{32})(?:;|$)`))?.[1];
  if (kept && kept !== token) {
    report(kept);
    return;
  }
  // Spaces and Community Cloud show the app in a frame, where only a partitioned cookie is kept.
  const reach = location.protocol === "https:" ? "SameSite=None; Secure; Partitioned" : "SameSite=Lax";
  document.cookie = `${name}=${token}; Path=/; Max-Age=${seconds}; ${reach}`;
}

export default function ({ data, setTriggerValue }) {
  if (data.cookie) keepCookie(data.cookie, (kept) => setTriggerValue("kept", kept));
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
