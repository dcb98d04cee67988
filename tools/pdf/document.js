// The layout functions that rendering.py calls in Chromium.
window.MathJax = {
  startup: { elements: [".math"] },
  chtml: { matchFontHeight: false, scale: 0.97 },
  options: { enableMenu: false, menuOptions: { settings: { assistiveMml: false } } },
};

const selectAll = (selector) => [...document.querySelectorAll(selector)];

// Return the characters of the text that have no glyph in any installed font.
function findMissingGlyphs() {
  const context = Object.assign(document.createElement("canvas"), { width: 32, height: 32 }).getContext("2d");
  context.font = `20px ${getComputedStyle(document.body).fontFamily}`;
  function renderGlyph(character) {
    context.clearRect(0, 0, 32, 32);
    context.fillText(character, 4, 24);
    return context.canvas.toDataURL();
  }
  const fallbackGlyph = renderGlyph("\u{10fffd}");
  const characters = new Set(document.body.textContent.match(/[\p{L}\p{N}\p{S}]/gu));
  return [...characters].filter((character) => renderGlyph(character) === fallbackGlyph);
}

window.layout = {
  // Wait for MathJax and the fonts, adjust the layout, and return any error messages.
  async prepareDocument() {
    await window.MathJax.startup.promise;
    document.body.getBoundingClientRect(); // force a layout, which starts loading the fonts
    await document.fonts.ready;
    // Scale down overflowing elements, or Chromium would scale down every page.
    const scales = selectAll("div.math mjx-math, table").map((element) => {
      const availableWidth = element.closest("div").clientWidth;
      return [element, availableWidth / element.getBoundingClientRect().width];
    });
    for (const [element, scale] of scales) if (scale < 0.99) element.style.zoom = scale;
    // Splitting a paragraph of up to three lines would create a widow or an orphan.
    const shortParagraphs = selectAll("p").filter((p) => p.offsetHeight < 3.6 * parseFloat(getComputedStyle(p).lineHeight));
    for (const paragraph of shortParagraphs) paragraph.style.breakInside = "avoid";

    const errors = selectAll("img").filter((image) => !image.naturalWidth).map((image) => `failed to load image ${image.src}`);
    errors.push(...selectAll("mjx-merror").map((error) => `invalid TeX: ${error.closest(".math").ariaLabel}`));
    const missingGlyphs = findMissingGlyphs().slice(0, 8).join("");
    if (missingGlyphs) errors.push(`no installed font has glyphs for ${missingGlyphs}; for Chinese, install fonts-wqy-microhei`);
    return errors;
  },

  // Return [id, level, title] for each heading, and link to it: Chromium exports only linked ids.
  linkHeadings: () =>
    selectAll("h1, h2, h3").map((heading) => {
      const { id } = heading.parentElement;
      document.querySelector(".title").append(Object.assign(document.createElement("a"), { href: `#${id}` }));
      const clone = heading.cloneNode(true);
      clone.querySelectorAll(".math").forEach((formula) => formula.replaceWith(formula.ariaLabel));
      return [id, heading.tagName[1] - (heading.closest(".part ~ .chapter") ? 0 : 1), clone.textContent];
    }),

  getLinkTargets: () => selectAll('a[href^="#"]').map((link) => link.getAttribute("href").slice(1)),
  setPageNumbers: (numbers) => selectAll("[data-page]").forEach((span) => (span.textContent = numbers[span.dataset.page])),
  setDraftMode: (isDraft) => document.documentElement.classList.toggle("draft", isDraft),
};
