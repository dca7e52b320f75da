"""Install and uninstall dist/'s Windows installer under Wine, and check that every imported DLL will be there."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tools import PROJECT, WORK, delete, imports_of, require, run

# Each is part of Windows 10, version 1903 and later.
_OF_WINDOWS = re.compile(
    r"(api-ms-win-.+|advapi32|authz|bcrypt|bcryptprimitives|cfgmgr32|combase|comdlg32|crypt32|d2d1|d3d9|d3d11|d3d12"
    r"|d3dcompiler_47|dcomp|dnsapi|mscms"
    r"|dwmapi|dwrite|dxgi|gdi32|icu|icuuc|imm32|iphlpapi|kernel32|mpr|msi|cabinet|netapi32|ntdll|ole32|oleaut32|rpcrt4"
    r"|secur32|setupapi|shell32|shlwapi|uiautomationcore|user32|userenv|uxtheme|version|winhttp|winmm|ws2_32|wtsapi32)\.dll"
)


def check(holds: object, claim: str) -> None:
    print(f"{'ok' if holds else 'FAILED':<8}{claim}", flush=True)
    if not holds:
        sys.exit(1)


def wine(*command: str | Path) -> str:
    said = subprocess.run(["wine", *command], input="", capture_output=True, text=True, errors="replace", check=False)
    return said.stdout + said.stderr


def main() -> None:
    require("wine", "objdump")
    delete(prefix := WORK / "wine")
    os.environ.update(WINEPREFIX=str(prefix), WINEDEBUG="-all", WINEDLLOVERRIDES="mscoree=;mshtml=")
    installer = max((PROJECT / "dist").glob("preread-*-setup.exe"), key=lambda path: path.stat().st_mtime)
    wine(installer, "/S")
    app = next(prefix.glob("drive_c/users/*/AppData/Local/Programs/Preread"), None)
    check(app, "it installs for the user")
    assert app is not None
    binaries = [path for path in app.rglob("*") if path.suffix in (".dll", ".pyd", ".exe") and path.stem != "uninstall"]
    shipped, imported = {path.name.lower() for path in binaries}, {n.lower() for p in binaries for n in imports_of(p)}
    lacking = sorted(name for name in imported - shipped if not _OF_WINDOWS.fullmatch(name))
    check(
        imported and not lacking,
        f"the {len(imported)} DLLs of {len(binaries)} files are shipped or Windows' {lacking or ''}",
    )
    check(any(prefix.rglob("Preread.lnk")), "it is in the Start menu")
    opens = ("reg", "query", r"HKCU\Software\Classes\.pdf\OpenWithProgids")
    check("Preread.Document" in wine(*opens), "PDFs can be opened with it")
    code = "import bz2, ctypes, lzma, pyexpat, sqlite3, ssl, zlib; print('imported' * 2)"
    check("importedimported" in wine(app / "python/python.exe", "-I", "-c", code), "its Python and libraries run")
    check(
        "not set up yet" in wine("cmd", "/c", "Z:" + str(app / "preread.cmd").replace("/", "\\"), "list"),
        "its launcher runs",
    )

    (data := app.parents[1] / "preread" / "library.sqlite3").parent.mkdir(exist_ok=True)
    for path in (data, stale := app / "python" / "stale.txt"):
        path.touch()
    wine(installer, "/S")
    check(
        data.exists() and not stale.exists() and (app / "python/python.exe").exists(),
        "an upgrade replaces only the app",
    )
    wine(app / "uninstall.exe", "/S")
    run("wineserver", "--wait")
    check(not app.exists() and not any(prefix.rglob("Preread.lnk")), "it uninstalls")
    check("Preread.Document" not in wine(*opens) and data.exists(), "that leaves the user's data, and no association")


if __name__ == "__main__":
    main()
