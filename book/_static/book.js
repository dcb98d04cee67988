// Unbundled additions to the theme, for every page. web/src/page.js is the bundled script.

// Close a mobile menu when one of its links is clicked. The theme leaves it over the link's target.
document.addEventListener("click", ({ target }) => target.closest("dialog a")?.closest("dialog").close());

// Copy the URL, which the click handler of the figure or the playground has just updated.
document.addEventListener("click", async ({ target }) => {
  const statusElement = target.closest(".rd-share button")?.previousElementSibling;
  if (!statusElement) return;
  try {
    await navigator.clipboard.writeText(location.href);
    statusElement.textContent = "Copied.";
  } catch {
    statusElement.textContent = "Copy it from the address bar.";
  }
  for (const type of ["input", "popstate"]) addEventListener(type, () => (statusElement.textContent = ""), { once: true });
});

// Retry failed image requests on reconnection. Browsers do not.
addEventListener("online", () => {
  for (const image of document.querySelectorAll("article img")) {
    if (image.complete && !image.naturalWidth) image.setAttribute("src", image.getAttribute("src"));
  }
});

// A range input changes on touchstart, even if the gesture then scrolls the page. Defer the
// change until the gesture is known to be a horizontal drag or a tap.
{
  const DRAG_THRESHOLD_PX = 6;
  let gesture;
  const addCaptureListener = (type, listener) => addEventListener(type, listener, { capture: true, passive: true });
  const commitGesture = () => {
    const { slider, initialValue, pendingValue } = gesture;
    gesture = undefined;
    if (pendingValue === initialValue) return;
    slider.value = pendingValue;
    for (const type of ["input", "change"]) slider.dispatchEvent(new Event(type, { bubbles: true }));
  };
  addCaptureListener("pointerdown", ({ target: slider, pointerType, clientX: x, clientY: y }) => {
    const isSliderTouch = pointerType !== "mouse" && slider.type === "range";
    gesture = isSliderTouch ? { slider, x, y, initialValue: slider.value, pendingValue: slider.value } : undefined;
  });
  addCaptureListener("pointermove", ({ clientX, clientY }) => {
    if (!gesture || gesture.isScrolling) return;
    if (Math.abs(clientX - gesture.x) > Math.max(DRAG_THRESHOLD_PX, Math.abs(clientY - gesture.y))) commitGesture();
  });
  addCaptureListener("pointerup", () => gesture && commitGesture());
  addCaptureListener("pointercancel", () => gesture && (gesture.isScrolling = true));
  addCaptureListener("keydown", () => (gesture = undefined));
  for (const type of ["touchend", "touchcancel"]) {
    addCaptureListener(type, () => setTimeout((endedGesture) => gesture === endedGesture && (gesture = undefined), 0, gesture));
  }
  for (const type of ["input", "change"]) {
    addCaptureListener(type, (event) => {
      if (event.target !== gesture?.slider) return;
      if (type === "input") gesture.pendingValue = gesture.slider.value;
      gesture.slider.value = gesture.initialValue;
      event.stopPropagation();
    });
  }
}
