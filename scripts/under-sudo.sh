# shellcheck shell=bash
# For scripts that write to build/. Under sudo, the folder goes back to the user, who could not build again otherwise.
if ((EUID == 0)) && [[ -n ${SUDO_USER-} ]]; then
  built=$PWD/build
  trap '[[ ! -e $built ]] || chown -hR "$SUDO_USER:" "$built"' EXIT
fi
