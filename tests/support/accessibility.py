"""Check a page's accessibility with axe-core."""

from axe_playwright_python.base import AXE_SCRIPT

# The contrast rule is axe's slowest, and a page repeats each text style many times. The rule
# is therefore limited to one element per style: the visible one with the longest text.
# A style includes the markup and colours of every ancestor.
SAMPLE_TEXT_STYLES_JS = r"""(selector) => {
    const styleKeys = new Map([[null, ""]]), samples = new Map();
    const getStyleKey = (element) => {
        if (!styleKeys.has(element)) {
            const style = getComputedStyle(element);
            styleKeys.set(element, [
                getStyleKey(element.parentElement), element.tagName, element.className,
                style.color, style.backgroundColor, style.opacity, style.font,
            ].join());
        }
        return styleKeys.get(element);
    };
    const root = document.querySelector(selector);
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        const { parentElement: element, data } = walker.currentNode;
        const length = data.replace(/[^\p{L}\p{N}]/gu, "").length;
        if (!length || !element.checkVisibility({ visibilityProperty: true })) continue;
        const key = getStyleKey(element);
        if (length > (samples.get(key)?.length ?? 0)) samples.set(key, { element, length });
    }
    for (const { element } of samples.values()) element.dataset.contrastSample = "";
    axe.configure({ rules: [{ id: "color-contrast", selector: "[data-contrast-sample]" }] });
    return samples.size;
}"""
RUN_AXE_JS = "async (args) => (await axe.run(...args)).violations"


def find_violations(page, selector="article", rule_ids=None):
    """Return the serious and critical violations under `selector`.

    `rule_ids` limits the check to those axe rules.
    """
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    # Text in a CSS transition would fail the contrast rule.
    page.evaluate("document.getAnimations().forEach((animation) => animation.finish())")
    assert page.evaluate(SAMPLE_TEXT_STYLES_JS, selector) > 0
    options = {"resultTypes": ["violations"], "preload": False}
    if rule_ids:
        options["runOnly"] = rule_ids
    return [
        (violation["id"], node["html"][:150], node["failureSummary"])
        for violation in page.evaluate(RUN_AXE_JS, [selector, options])
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
