"""Checks the manual's names and links, and that each exported function has a contract and loses no result unseen."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DECLARED = re.compile(
    r"^(?:(?:class|struct|enum class|concept|using)(?: \[\[\w+\]\])? (?:wick::)?(\w+)"
    r"|(?!template)\S[^=(\n]*? (\w+)(?:\(| =))",
    re.M,
)


FUNCTION = re.compile(
    r"^( {0,2}(?!return|template|requires|for |if )[\w\[][^=(\n]*[\w>*&] (operator[^\w\s(]+|[a-z_0-9]+)\(.*)", re.M
)


def exported_blocks(with_comments=False):
    for interface in (ROOT / "modules").rglob("*.inc"):
        for block in re.findall(r"^export namespace wick \{$(.*?)^\}  // ", interface.read_text(), re.S | re.M):
            yield block if with_comments else re.sub("//.*", "", block)


def exported_names():
    for block in exported_blocks():
        yield from (kind or function for kind, function in DECLARED.findall(block))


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

    def test_what_only_returns_a_result_is_nodiscard(self):
        writes = re.compile(
            r"operator(<<|[-+*/%&|^]?=|<<=|>>=)$|assign$|index_(add|copy|fill)$|scatter|masked_(fill|scatter)$"
        )
        others = {"default_generator", "erased", "visit", "wait"}
        for block in exported_blocks():
            public = re.sub(r"^ private:$.*?^\};", "", block, flags=re.S | re.M)
            for declaration, name in FUNCTION.findall(public):
                if (
                    not writes.match(name)
                    and name not in others
                    and not re.search("void|= *(default|delete)", declaration)
                ):
                    self.assertIn("[[nodiscard]]", declaration)

    def test_each_function_has_a_contract_that_an_editor_shows(self):
        checked, bare = 0, []
        for block in exported_blocks(with_comments=True):
            public = re.sub(r"^ private:$.*?^\};|^ */// For wick's own use.*?^$", "", block, flags=re.S | re.M)
            public = re.sub(r"^ *(template <|requires)(.*&&\n)*.*\n", "", public, flags=re.M)
            for found in FUNCTION.finditer(public):
                if not re.search(r"= *(default|delete)|operator=\(|///<", found[1]):
                    checked += 1
                    if "///" not in public[: found.start()].splitlines()[-1]:
                        bare.append(found[1].strip())
        self.assertGreater(checked, 300)
        self.assertEqual(bare, [])

    def test_links_lead_somewhere(self):
        for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
            for path, anchor in re.findall(r"\]\(([\w/]+\.(?:md|png|csv))?#?([\w-]*)\)", page.read_text()):
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))


if __name__ == "__main__":
    unittest.main()
