"""The MkDocs configuration, theme overrides and assets that go beside the Markdown."""

import shutil
from pathlib import Path

import yaml

from ledgerpress.model.figures import Json
from ledgerpress.render.environment import has_overrides, templates_folder
from ledgerpress.render.escaping import for_material
from ledgerpress.render.pages import SiteContent, sections

# MkDocs copies no dot-file from docs_dir to the site.
CONFIG_FILE = ".mkdocs.yml"
THEME_FOLDER = ".theme"


def mkdocs_config(content: SiteContent, docs_dir: str, dataset_markup: str) -> Json:
    """`docs_dir` is as seen from the mkdocs.yml that inherits this, which is how MkDocs reads paths."""
    about = content.figures["about"]
    config: Json = yaml.safe_load((templates_folder() / "mkdocs.yml").read_bytes())
    config["theme"]["custom_dir"] = f"{docs_dir}/{THEME_FOLDER}"
    config["extra"] |= {"synthetic": about["synthetic"], "dataset": dataset_markup}
    config["extra"]["under"] = {one.label: one.under for one in sections(content) if one.under}
    config |= {
        "site_name": for_material(about["title"]),
        "docs_dir": docs_dir,
        "nav": [{section.label: f"{section.folder}/index.md".lstrip("/")} for section in sections(content)],
    }
    if not (content.writeups or has_overrides()):
        # MkDocs sets every extension up anew for each page, and only prose has fences and footnotes.
        config["markdown_extensions"] = [
            one for one in config["markdown_extensions"] if one == "attr_list" or "toc" in one
        ]
    if about["description"]:
        config["site_description"] = for_material(about["description"])
    if about["site_url"]:
        config["site_url"] = about["site_url"]
    return config


def write_theme(config: Json, folder: Path) -> None:
    for source, target in (("assets", "assets"), ("theme", THEME_FOLDER), ("published", "")):
        root = templates_folder() / source
        for file in root.rglob("*.*"):
            if file.is_file() and "__pycache__" not in file.parts:
                copy = folder / target / file.relative_to(root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                # Not copytree, which would carry over the permissions of a read-only installation.
                shutil.copyfile(file, copy)
    (folder / CONFIG_FILE).write_bytes(yaml.safe_dump(config, allow_unicode=True, sort_keys=False).encode())
