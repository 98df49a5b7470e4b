"""Follows each page from top to bottom in a folder of its own, as a reader would."""

import os
import re
import sys
from pathlib import Path

from examples import PAGES, ROOT, examples_of, name_of
from harness import CommandTest
from surroundings import ANYWHERE, SURROUNDINGS, Surroundings

BUILD = Path(os.environ.get("BUILD_UNDER_TEST", ROOT / "build"))
ENVIRONMENT = {
    "PATH": f"{BUILD / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}",
    "PYTHONPATH": str(BUILD / "python"),
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
}


class Examples(CommandTest):
    def follow(self, page):
        surroundings = SURROUNDINGS.get(name_of(page), Surroundings())
        examples = examples_of(page)
        for stale in surroundings.changes:
            self.assertTrue(any(stale in example.text for example in examples), stale)
        (self.folder / "build").symlink_to(BUILD)
        (self.folder / "configs").symlink_to(ROOT / "configs")
        surroundings.prepare(self.folder)
        for example in examples:
            text = example.text
            for old, new in (ANYWHERE | surroundings.changes).items():
                text = text.replace(old, new)
            with self.subTest(line=example.line):
                self.try_example(example.language, text, surroundings)
        if any(example.language == "cpp" for example in examples):
            self.launch([BUILD / "bin/docs_examples", name_of(page)], environment=ENVIRONMENT)

    def try_example(self, language, text, surroundings):
        if named := re.match(r"# ([\w-]+\.(?:tg|py|toml))\b", text):
            (self.folder / named[1]).write_text(text)
        elif language == "python" and re.search(r"^(from|import) ", text, re.MULTILINE):
            self.launch([sys.executable, "-c", text], environment=ENVIRONMENT)
        elif language == "python":
            self.tegula("run", "-e", text, *surroundings.arguments)
        elif language == "toml":
            (self.folder / "example.toml").write_text(text)
            self.tegula("train", "example.toml", *surroundings.arguments)
        elif language == "sh":
            self.launch(["bash", "-euc", text], environment=ENVIRONMENT)
        elif language == "console":
            command, shown = text.removeprefix("$ ").split("\n", 1)
            printed = self.launch(["bash", "-euc", command], environment=ENVIRONMENT).stdout
            self.assertEqual(printed, shown)
        else:
            self.assertEqual(language, "cpp")


for each in PAGES:
    if examples_of(each):
        setattr(Examples, f"test_{name_of(each)}", lambda self, page=each: self.follow(page))
