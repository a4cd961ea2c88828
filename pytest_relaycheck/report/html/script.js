(() => {
  // pytest-html has no place above its environment table.
  document.body.prepend(document.getElementById("relaycheck"));

  const reveal = (hash) => {
    const target = document.getElementById(hash.slice(1));
    target?.closest("#relaycheck details")?.setAttribute("open", "");
    target?.scrollIntoView();
  };
  document.addEventListener("click", (event) => {
    const link = event.target.closest("#relaycheck a[href]");
    if (link) reveal(link.hash);
  });
  if (location.hash) reveal(location.hash);
})();
