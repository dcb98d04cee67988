// The built book's sliders. The build renders a frame for every setting; this script selects one.
document.addEventListener("DOMContentLoaded", () => {
  const figures = [...document.querySelectorAll(".rd-explore")];
  const parseNumber = (text) => (text.trim() ? Number(text.replace(/,(?=\d{3}\b)/g, "")) : NaN);
  const stripSeparators = (text) => (Number.isFinite(parseNumber(text)) ? text.replaceAll(",", "") : text);

  // Return the index of `query` in `texts`, ignoring case, or of the nearest number, or -1.
  function findIndex(texts, query) {
    const exactIndex = texts.findIndex((text) => text.toLowerCase() === query.toLowerCase());
    const distances = texts.map((text) => Math.abs(parseNumber(text) - parseNumber(query)));
    return exactIndex >= 0 || !distances.every(Number.isFinite) ? exactIndex : distances.indexOf(Math.min(...distances));
  }

  function initFigure(figure) {
    const frames = JSON.parse(figure.querySelector("script").textContent);
    const images = figure.querySelectorAll("img"); // two, if a phone shows it in halves
    const controls = [...figure.querySelectorAll("[data-key]")]; // sliders and radio groups
    const texts = controls.map((control) => JSON.parse(control.dataset.values));
    const keys = controls.map((control) => `${figure.dataset.name}.${control.dataset.key}`);
    const getInput = (control) => control.querySelector('[type="range"], :checked');
    const getIndices = () => controls.map((control) => Number(getInput(control).value));
    const getFrame = (indices) => frames[indices.reduce((n, i, k) => n * texts[k].length + i, 0)];
    const [initialIndices, preloadedImages] = [getIndices(), new Map()];
    let isNearViewport = false;

    figure.firstElementChild.insertAdjacentHTML("afterend", '<div class="rd-image-status" role="status"></div>');
    figure.insertAdjacentHTML("beforeend", '<div class="rd-share"><span role="status"></span><button type="button">Copy a link to this setting</button></div>');
    const [imageStatus, linkBar] = figure.querySelectorAll(".rd-image-status, .rd-share");
    figure.style.setProperty("--aspect-ratio", images[0].getAttribute("width") / images[0].getAttribute("height"));

    const setState = (state) => {
      figure.dataset.state = state; // sliders.css shows "Loading…" after a delay
      images[0].ariaBusy = state === "loading";
      imageStatus.innerHTML = state === "failed" ? '<span>This picture did not load. <button type="button">Try again</button></span>' : "";
      if (state === "ready" && isNearViewport) preloadNeighbours();
    };
    const showFrame = () => {
      const [src, alt] = getFrame(getIndices());
      images.forEach((image) => (image.src = src));
      images[0].alt = alt;
      setState(images[0].complete && images[0].naturalWidth ? "ready" : "loading");
      getIndices().forEach((i, k) => {
        if (getInput(controls[k]).type !== "range") return;
        controls[k].lastElementChild.textContent = texts[k][i];
        getInput(controls[k]).setAttribute("aria-valuetext", texts[k][i]);
      });
    };
    // Called after the current frame has loaded, so that these requests do not delay it.
    const preloadNeighbours = () => {
      getIndices().forEach((i, k) => {
        for (const j of [i - 1, i + 1].filter((j) => j in texts[k])) {
          const [src] = getFrame(getIndices().map((index, n) => (n === k ? j : index)));
          if (!preloadedImages.has(src)) preloadedImages.set(src, Object.assign(new Image(), { src, onerror: () => preloadedImages.delete(src) }));
        }
      });
    };
    const saveToUrl = () => {
      const url = new URL(location);
      getIndices().forEach((i, k) => url.searchParams.set(keys[k], stripSeparators(texts[k][i])));
      url.hash = figure.id;
      history.replaceState(history.state, "", url);
    };
    // Set the controls from the URL, and replace any value there that a control does not have.
    const restoreFromUrl = () => {
      const url = new URL(location);
      linkBar.firstChild.textContent = "";
      controls.forEach((control, k) => {
        const query = url.searchParams.get(keys[k]);
        const matchIndex = findIndex(texts[k], query ?? "");
        const [i, inputs] = [matchIndex < 0 ? initialIndices[k] : matchIndex, control.querySelectorAll("input")];
        if (inputs[0].type === "range") inputs[0].value = i;
        else inputs[i].checked = true;
        if (query === null) return;
        url.searchParams.set(keys[k], stripSeparators(texts[k][i]));
        if (matchIndex < 0 || Math.abs(parseNumber(texts[k][i]) - parseNumber(query)) > 0) {
          linkBar.firstChild.textContent = `There is no picture for ${control.firstChild.textContent} = ${query}, so this shows ${texts[k][i]}.`;
        }
      });
      history.replaceState(history.state, "", url);
      showFrame();
    };

    figure.querySelectorAll("input").forEach((input) => (input.disabled = false));
    figure.oninput = () => ((linkBar.firstChild.textContent = ""), showFrame());
    figure.onchange = linkBar.lastChild.onclick = saveToUrl; // book.js then copies the URL
    imageStatus.onclick = () => (getInput(controls[0]).focus({ preventScroll: true }), showFrame());
    images[0].onload = () => images[0].complete && setState("ready");
    images[0].onerror = () => setState("failed");
    addEventListener("popstate", restoreFromUrl);
    restoreFromUrl();
    const handleIntersection = (entries) => (isNearViewport = entries.at(-1).isIntersecting) && figure.dataset.state === "ready" && preloadNeighbours();
    new IntersectionObserver(handleIntersection, { rootMargin: "300px" }).observe(figure);
  }

  // Normalise a URL that omits the figure's name, as in "lam=10", or the fragment.
  figures.forEach((figure) => (figure.id = `figure-${figure.dataset.name}`));
  const url = new URL(location);
  for (const [key, value] of [...url.searchParams]) {
    const hasKey = (figure) => [...figure.querySelectorAll("[data-key]")].some(({ dataset }) => key === dataset.key || key === `${figure.dataset.name}.${dataset.key}`);
    const candidates = figures.filter(hasKey);
    const figure = candidates.find(({ id }) => url.hash === `#${id}`) ?? candidates[0];
    if (!figure) continue;
    url.hash ||= figure.id;
    if (key.includes(".")) continue;
    url.searchParams.delete(key);
    url.searchParams.set(`${figure.dataset.name}.${key}`, value);
  }
  history.replaceState(history.state, "", url);
  figures.forEach(initFigure);
});
