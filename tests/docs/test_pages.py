"""The pages' links, and docs/commands.md against the real command line."""

import re

from support.manual import PAGES, ROOT, prose

COMMANDS = ROOT / "docs/commands.md"


def links(page):
    """Each one's file and anchor, but for those to the web."""
    for target in re.findall(r"\]\(([^)]+)\)", prose(page.read_text(encoding="utf-8"))):
        if not target.startswith("https://"):
            name, _, anchor = target.partition("#")
            yield (page.parent / name).resolve() if name else page, anchor


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file), f"{file.name}#{anchor}"


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    assert set(others) - {file for file, _ in links(readme)} == set()


def rows():
    """The commands' words, and the rest of each one's row."""
    found = re.findall(
        r"^\| `([a-z ]+?)(?: [^a-z`].*?)?` \|(.*)", COMMANDS.read_text("utf-8"), re.M
    )
    return {tuple(words.split()): rest for words, rest in found}


def test_the_table_of_commands_has_each_one_and_no_other(commands):
    parents = {words[:-1] for words in commands}
    assert set(rows()) == set(commands) - parents


def test_every_option_is_explained_where_that_table_points(commands):
    missing = {}
    for words, row in rows().items():
        pages = [COMMANDS, *(COMMANDS.parent / name for name in re.findall(r"\((\S+?\.md)", row))]
        text = "".join(page.read_text(encoding="utf-8") for page in pages)
        if absent := commands[words] - set(re.findall(r"--[\w-]+", text)):
            missing[words] = absent
    assert missing == {}
