// A phone shrinks a bare image to its screen, so a figure opens in a box that scrolls.
function enlarge(figure) {
  const close = document.createElement("button");
  close.textContent = "Close";
  const picture = new Image();
  picture.src = figure.src;
  picture.alt = figure.alt;
  const box = document.createElement("dialog");
  box.className = "enlarged";
  box.append(close, picture);
  box.addEventListener("click", () => box.close());
  box.addEventListener("close", () => box.remove());
  document.body.append(box);
  box.showModal();
}

document.addEventListener("click", (event) => {
  const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
  const link = event.target.closest("article a");
  const figure = link?.querySelector("img");
  if (figure && link.href === figure.src && !wantsNewTab) {
    event.preventDefault();
    enlarge(figure);
  }
});
