<# The lines of a step that fetches Ledgerpress from $source, and installs it with the command `pip`. #>
<% macro install(pip) %>
url=${source#git+} revision=HEAD
[[ ${url#*://*/} != *@* ]] || { revision=${url##*@} url=${url%@*}; }
copy=$(mktemp -d "$RUNNER_TEMP/ledgerpress-source.XXXXXX")
login=()
# shellcheck disable=SC2016
[ -z "$INSTALL_TOKEN" ] || login=(-c credential.helper= -c 'credential.helper=!f() { echo username=x-access-token; echo "password=$INSTALL_TOKEN"; }; f')
git "${login[@]}" clone --quiet "$url" "$copy"
unset INSTALL_TOKEN
git -C "$copy" checkout --quiet "$revision" --
# constraints.txt holds the versions of the dependencies that Ledgerpress was tested with.
<< pip >> install --quiet --constraint "$copy/constraints.txt" "$copy"
<%- endmacro %>
