<% set out = "" if pages == "build" else " --out " ~ pages %>
# `ledgerpress render<< out >>` writes the pages and their settings to << pages >>/. What you add here overrides those
# settings, for `mkdocs build` and `ledgerpress build` alike.
INHERIT: << pages >>/.mkdocs.yml
<% if site != "site" %>
site_dir: << site >>
<% endif %>
