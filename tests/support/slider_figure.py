"""Locators for the two-slider figure in chapter 3, which the site's slider tests use."""

import json
from urllib.parse import urljoin

from playwright.sync_api import expect

CHAPTER = "03-softmax"


class SliderFigure:
    """The figure named `descent` on `page`, with its sliders for η and λ."""

    def __init__(self, page):
        self.root = page.locator('.rd-explore[data-name="descent"]')
        self.image = self.root.locator("img").first
        self.eta = self.root.get_by_role("slider", name="η")
        self.lam = self.root.get_by_role("slider", name="λ")
        self.readouts = self.root.locator(".rd-value")

    def list_frame_urls(self):
        """Return the image URL of every (η, λ) pair, in row-major order."""
        frames = json.loads(self.root.locator("script").text_content())
        return [urljoin(self.root.page.url, source) for source, _ in frames]

    def expect_values(self, eta, lam):
        """Assert that the readouts and the alt text show the strings `eta` and `lam`."""
        expect(self.readouts).to_have_text([eta, lam])
        assert f"η = {eta}, penalty λ = {lam}." in self.image.get_attribute("alt")
