"""Checks that the manual has every exported name, and that its links lead somewhere."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DECLARED = re.compile(
    r"^(?:(?:class|struct|enum class|concept|using)(?: \[\[\w+\]\])? (?:wick::)?(\w+)"
    r"|(?!template)\S[^=(\n]*? (\w+)(?:\(| =))",
    re.M,
)


def exported_names():
    for interface in (ROOT / "modules").rglob("*.cppm"):
        for block in re.findall(r"^export namespace wick \{$(.*?)^\}  // ", interface.read_text(), re.S | re.M):
            yield from (kind or function for kind, function in DECLARED.findall(re.sub("//.*", "", block)))


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
        for title in re.findall("^#+ (.*)", page.read_text(), re.M)
    }


class Manual(unittest.TestCase):
    def test_the_reference_has_every_name(self):
        names = set(exported_names())
        self.assertLessEqual({"Tensor", "sort", "dtype_of", "Solvable", "to_dlpack", "StreamGuard"}, names)
        self.assertEqual(names - set(re.findall(r"`(\w+)`", (ROOT / "docs/reference.md").read_text())), set())

    def test_links_lead_somewhere(self):
        for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
            for path, anchor in re.findall(r"\]\(([\w/]+\.(?:md|png))?#?([\w-]*)\)", page.read_text()):
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))


if __name__ == "__main__":
    unittest.main()
