name: Installers

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  PREREAD_MODEL: HuggingFaceTB/SmolLM2-135M-Instruct
  QUESTION: Where is the service centre?

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq nsis binutils python3-venv
      - run: for target in deb tar windows; do python3 packaging/build.py "$target"; done
        shell: bash -el {0}
      - uses: actions/upload-artifact@v4
        with:
          name: installers
          path: dist/

  linux:
    needs: build
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: installers
          path: dist
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq xvfb ./dist/preread_*_amd64.deb
      - run: preread setup --build cpu
      - run: preread ask resources/sample.pdf "$QUESTION" | grep Rotterdam
      - name: The window stays open
        run: xvfb-run -a timeout 20 preread || [ $? = 124 ]
      - name: The tarball, from a path with a space and an accent
        run: |
          mkdir "mes outils é"
          tar -xf dist/preread-*-linux-x86_64.tar.gz -C "mes outils é"
          "mes outils é/preread/preread" ask resources/sample.pdf "$QUESTION" | grep Rotterdam
      - run: sudo apt-get purge -y -qq preread && [ ! -e /opt/preread ]

  windows:
    needs: build
    runs-on: windows-2025
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: installers
          path: dist
      - name: Install, set up, ask, open the window and uninstall
        shell: pwsh
        run: |
          $app = "$env:LOCALAPPDATA\Programs\Preread"
          Start-Process (Get-Item dist\preread-*-setup.exe).FullName /S -Wait
          & "$app\preread.cmd" setup --build cpu
          if ($LASTEXITCODE) { throw "The engine was not set up." }
          $answer = & "$app\preread.cmd" ask resources\sample.pdf $env:QUESTION
          if (-not ($answer -match "Rotterdam")) { throw "A wrong answer: $answer" }
          $window = Start-Process "$app\python\pythonw.exe" "-I -m preread.cli.launcher" -PassThru
          if ($window.WaitForExit(30000)) { throw "The window closed." }
          $window.Kill($true)
          $window.WaitForExit()
          Start-Process "$app\uninstall.exe" /S -Wait
          if (Test-Path "$app\python") { throw "It was not removed." }
