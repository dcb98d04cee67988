// DOM changes for printing that print.css cannot make. They are reverted on afterprint.
addEventListener("beforeprint", () => {
  const queryArticle = (selector) => [...document.querySelectorAll(`article ${selector}`)];
  const rootDataset = document.documentElement.dataset;
  const originalTheme = rootDataset.theme;
  rootDataset.theme = "light";

  const collapsedDetails = queryArticle("details:not([open])");
  collapsedDetails.forEach((details) => (details.open = true));

  // A textarea cannot break across pages and clips its overflow, so print a <pre> copy.
  const answerCopies = queryArticle(".rd-exercise textarea").map((textarea) => {
    const copy = Object.assign(document.createElement("pre"), { className: "rd-answer-copy", textContent: textarea.value });
    textarea.before(copy);
    return copy;
  });

  // Omit an empty pad, and a slider figure that is at its default or duplicates a static print panel.
  const omittedWidgets = queryArticle(".rd-explore").filter((figure) => {
    const isModified = [...figure.querySelectorAll("input")].some((input) => input.value !== input.defaultValue || input.checked !== input.defaultChecked);
    const panelImages = [...figure.nextElementSibling.querySelectorAll("img")];
    return !isModified || panelImages.some((image) => image.alt === figure.querySelector("img").alt);
  });
  omittedWidgets.push(...queryArticle(".rd-pad").filter((pad) => pad.querySelector(".rd-answer b").textContent === "?"));
  omittedWidgets.forEach((widget) => widget.classList.add("rd-untouched"));

  const restorePage = () => {
    rootDataset.theme = originalTheme;
    collapsedDetails.forEach((details) => (details.open = false));
    answerCopies.forEach((copy) => copy.remove());
    omittedWidgets.forEach((widget) => widget.classList.remove("rd-untouched"));
  };
  addEventListener("afterprint", restorePage, { once: true });
});
