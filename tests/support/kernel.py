"""Run notebook cells in a real Jupyter kernel, and record what each one displays."""

import json
import re
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256

from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager

from tests.support.chapter import MODEL_CACHE
from tests.support.environments import get_isolated_variables

TIMEOUT_SECONDS = 900
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"  # holds a random id


@dataclass
class CellOutput:
    """A cell's stdout, its rich outputs, and the images that it sent to widgets."""

    stdout: str = ""
    displays: list = field(default_factory=list)
    widget_images: list = field(default_factory=list)

    @property
    def text(self):
        """Everything displayed, with hashes for images and without random element ids."""
        text = re.sub(r"rd-[0-9a-f]{32}", "", "\n".join([self.stdout, *self.displays]))
        text = re.sub(r"base64,[\w+/=]+", lambda m: hash_bytes(m[0].encode()), text)
        return "\n".join([text, *map(hash_bytes, self.widget_images)])


def hash_bytes(content):
    return sha256(content).hexdigest()[:12]


class Kernel:
    def __init__(self, client):
        self.client = client

    def execute(self, source, allow_warnings=False):
        """Return a cell's CellOutput. An exception, a warning or a failed slider fails."""
        messages, output = [], CellOutput()
        reply = self.client.execute_interactive(
            source, timeout=TIMEOUT_SECONDS, output_hook=messages.append
        )["content"]
        assert reply["status"] == "ok", "\n".join([source, *reply["traceback"]])
        for message in messages:
            content, kind = message["content"], message["msg_type"]
            if kind == "stream":
                if content["name"] == "stdout":
                    output.stdout += content["text"]
                else:
                    assert allow_warnings, f"{source}\n{content['text']}"
            elif kind in ("display_data", "execute_result"):
                if WIDGET_VIEW not in content["data"]:
                    output.displays += map(str, content["data"].values())
            elif kind == "comm_msg":
                assert "This setting failed" not in json.dumps(content), content
                output.widget_images += map(bytes, message["buffers"])
        return output


@contextmanager
def start_kernel(directory, python=sys.executable, env=None):
    """Start a kernel of the interpreter `python`, which shares the build's model cache."""

    class SpecManager(KernelSpecManager):
        def get_kernel_spec(self, kernel_name):
            command = [str(python), "-m", "ipykernel_launcher"]
            return KernelSpec(argv=[*command, "-f", "{connection_file}"])

    manager = KernelManager(kernel_spec_manager=SpecManager())
    env = get_isolated_variables() | MODEL_CACHE | (env or {})
    manager.start_kernel(cwd=str(directory), env=env)
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(TIMEOUT_SECONDS)
        yield Kernel(client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
